"""Seeded, simulated inputs of the size of a human study, written once and kept."""

import csv
import gzip
import shutil
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pybigtools
import pysam
from numpy.typing import NDArray

_HG19_MEGABASES: dict[int | str, int] = {
    **dict(enumerate([249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135], start=1)),
    **dict(enumerate([134, 115, 107, 103, 90, 81, 78, 59, 63, 48, 51], start=12)),
    "X": 155,
    "Y": 59,
}
# Nothing lies this near a chromosome's end, where tools differ in how they clip.
_MARGIN = 40_000
_FRAGMENT = 200
_READ = 50
_SIGNAL_READS = 38_000_000
_PLAIN_TSV = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
# As many TSSs a gene as GENCODE v19's coding genes have, at log-normal distances from the first.
# Their promoters cover 2.9 times the bases of the first ones', where those of GENCODE cover 2.6.
_TSSS_A_GENE, _TSS_DISTANCE = 5.9, (7.7, 2.5)
GENES = 20_000
FACTORS = 300
BAM_READS = 10_000_000
CPG_ROWS = 20_000_000


@dataclass(frozen=True)
class Inputs:
    """The inputs in a folder. `scale` shrinks the genome and all on it, at the same density."""

    folder: Path
    scale: float = 1.0

    @property
    def lengths(self) -> dict[str, int]:
        """Chromosome lengths, in the alphabetical order that bedtools expects."""
        lengths = {
            f"chr{name}": round(size * 1e6 * self.scale) for name, size in _HG19_MEGABASES.items()
        }
        return dict(sorted(lengths.items()))

    def genes(self, count: int = GENES) -> pd.DataFrame:
        """`chrom`, `tss` and `strand` by gene id, in order of position."""
        tables = []
        for chrom, length, share, rng in self._chromosomes("genes", count):
            # Genes come in clusters, with deserts between them.
            steps = np.cumsum(rng.lognormal(0, 1.2, share + 1))
            tss = _MARGIN + (steps[:-1] / steps[-1] * (length - 2 * _MARGIN)).astype(int)
            strand = rng.choice(["+", "-"], share)
            tables.append(pd.DataFrame({"chrom": chrom, "tss": tss, "strand": strand}))
        genes = pd.concat(tables)
        return genes.set_axis([f"G{number:06}" for number in range(len(genes))])

    def annotation(self, count: int = GENES) -> Path:
        """A GTF of the genes, each 1,000 bases long."""

        def write(path: Path) -> None:
            with path.open("w") as file:
                for gene, chrom, tss, strand in self.genes(count).itertuples():
                    first = tss + 1 if strand == "+" else tss - 998
                    place = f"{chrom}\tsimulated\tgene\t{first}\t{first + 999}\t.\t{strand}\t."
                    file.write(f'{place}\tgene_id "{gene}"; gene_type "protein_coding";\n')

        return self._kept(f"genes-{count}.gtf", write)

    def all_tsss(self) -> Path:
        """A GTF of the same genes, with more TSSs downstream of the first."""

        def write(path: Path) -> None:
            rng, lengths = np.random.default_rng(0), self.lengths
            with path.open("w") as file:
                for gene, chrom, tss, strand in self.genes().itertuples():
                    way, room = (1, lengths[chrom] - tss) if strand == "+" else (-1, tss)
                    others = rng.lognormal(*_TSS_DISTANCE, rng.geometric(1 / _TSSS_A_GENE) - 1)
                    offsets = np.unique(np.r_[0, others[others < room - _MARGIN // 2]].astype(int))
                    for offset in offsets:
                        first, last = sorted(tss + 1 + way * np.array([offset, offsets[-1] + 999]))
                        ids = f'gene_id "{gene}"; transcript_id "{gene}-{offset}";'
                        row = chrom, "simulated", "transcript", first, last, ".", strand, ".", ids
                        print(*row, sep="\t", file=file)

        return self._kept("all-tsss.gtf", write)

    def within(self, gtf: Path) -> Path:
        """A real GTF, without the genes that do not fit on the simulated chromosomes."""

        def write(path: Path) -> None:
            rows = pd.read_csv(gtf, sep="\t", comment="#", header=None)
            fits = (rows[3] > _MARGIN) & (rows[4] < rows[0].map(self.lengths) - _MARGIN)
            gene = rows[8].str.partition(";")[0]
            rows = rows[fits.groupby(gene).transform("all")]
            rows.to_csv(path, sep="\t", header=False, index=False, quoting=csv.QUOTE_NONE)

        return self._kept(gtf.stem, write)

    def promoters(self, window: int) -> Path:
        """A BED of the promoters, for the peers."""

        def write(path: Path) -> None:
            with path.open("w") as file:
                for gene, chrom, tss, _ in self.genes().itertuples():
                    file.write(f"{chrom}\t{tss - window}\t{tss + window + 1}\t{gene}\n")

        return self._kept(f"promoters-{window}.bed", write)

    def bigwigs(self, count: int) -> list[Path]:
        """Fold-change tracks of about 75 million runs: one simulation, and copies of it."""
        return [self._bigwig(number) for number in range(count)]

    def bam(self) -> Path:
        """Ten million single-end reads, sorted and indexed."""

        def write(path: Path) -> None:
            text = path.with_suffix(".sam")
            with text.open("wb") as file:
                file.write(b"@HD\tVN:1.6\tSO:coordinate\n")
                file.writelines(f"@SQ\tSN:{c}\tLN:{n}\n".encode() for c, n in self.lengths.items())
                for chrom, start, rng in self._enriched("bam", BAM_READS):
                    pyarrow.csv.write_csv(_alignments(chrom, start, rng), file, _PLAIN_TSV)
            pysam.view("--no-PG", "-b", "-o", str(path), str(text), catch_stdout=False)
            pysam.index(str(path), str(self.folder / "reads.bam.bai"))
            text.unlink()

        return self._kept("reads.bam", write)

    def bedmethyl(self) -> Path:
        """Twenty million CpG calls in ENCODE's layout, gzipped."""

        def write(path: Path) -> None:
            with gzip.open(path, "wb", compresslevel=6) as file:
                for chrom, start, rng in self._enriched("cpgs", CPG_ROWS // 2):
                    pyarrow.csv.write_csv(_calls(chrom, start, rng), file, _PLAIN_TSV)

        return self._kept("calls.bed.gz", write)

    def gene_table(self, line: int, count: int = GENES) -> Path:
        """One cell line's `expression`, and scores `M0` to `M4` that predict it in two classes."""

        def write(path: Path) -> None:
            genes = self.genes(count).index
            rng = np.random.default_rng([line, count])
            marks = rng.normal(size=(len(genes), 5))
            slopes = np.where(marks[:, :1] > 0.5, *rng.normal(0, 0.5, (2, 5)))
            level = (marks * slopes).sum(axis=1) + rng.normal(size=len(genes))
            table = pd.DataFrame(np.exp(marks + 5), genes).add_prefix("M")
            table.assign(expression=np.exp(level + 3)).to_csv(path, sep="\t", index_label="gene_id")

        return self._kept(f"line-{line}-{count}.tsv", write)

    def factor_table(self) -> Path:
        """`expression`, and the scores of `FACTORS` TFs, which are 0 where they do not bind.

        All prefer open promoters, and some bind together. Every third has an effect, and the first
        five have another where `TF0` binds.
        """

        def write(path: Path) -> None:
            genes, rng = self.genes().index, np.random.default_rng(0)
            shape = len(genes), FACTORS
            shared = rng.normal(size=(len(genes), 11))
            together = shared[:, 1:][:, np.arange(FACTORS) % 10]
            affinity = 0.7 * shared[:, :1] + 0.4 * together + 0.6 * rng.normal(size=shape)
            bound = np.maximum(affinity - rng.uniform(-0.5, 1.5, FACTORS), 0)
            effects = rng.normal(0.2, 0.5, FACTORS) / (1 + np.arange(FACTORS) / 10)
            level = bound[:, ::3] @ effects[::3] + rng.normal(size=len(genes))
            level += (bound[:, 0] > 0) * (bound[:, 1:6] @ rng.normal(0, 0.7, 5))
            table = pd.DataFrame(np.expm1(2 * bound), genes).add_prefix("TF")
            table = table.assign(expression=np.exp(level + 1))
            table.to_csv(path, sep="\t", index_label="gene_id", float_format="%.5g")

        return self._kept("factors.tsv", write)

    def _bigwig(self, number: int) -> Path:
        def simulate(path: Path) -> None:
            reads = self._enriched("signal", _SIGNAL_READS)
            runs = chain.from_iterable(_fold_change(*chromosome) for chromosome in reads)
            pybigtools.open(str(path), "w").write(self.lengths, runs)

        def copy(path: Path) -> None:
            # So that no tool can take them for one file, each differs in its header's sum of
            # squares, which none of them uses.
            shutil.copyfile(self._bigwig(0), path)
            with path.open("r+b") as file:
                (summary,) = struct.unpack("<44xQ", file.read(52))
                file.seek(summary + 32)
                file.write(struct.pack("<d", number))

        return self._kept(f"signal-{number:02}.bw", copy if number else simulate)

    def _kept(self, name: str, write: Callable[[Path], None]) -> Path:
        path, unfinished = self.folder / name, self.folder / f"unfinished-{name}"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            write(unfinished)
            unfinished.rename(path)
        with path.open("rb") as file:  # Or the tool that goes first would pay for the disk.
            while file.read(1 << 24):
                pass
        return path

    def _chromosomes(
        self, purpose: str, total: int
    ) -> Iterator[tuple[str, int, int, np.random.Generator]]:
        """Each chromosome with its length, its share of `total` and a generator of its own."""
        genome = sum(self.lengths.values())
        for chrom, length in self.lengths.items():
            rng = np.random.default_rng([zlib.crc32(f"{purpose} {chrom}".encode()), total])
            yield chrom, length, round(total * self.scale * length / genome), rng

    def _enriched(
        self, purpose: str, total: int
    ) -> Iterator[tuple[str, NDArray[np.int64], np.random.Generator]]:
        """Sorted positions on each chromosome, a twentieth of them around promoters."""
        genes = self.genes()
        for chrom, length, count, rng in self._chromosomes(purpose, total):
            tss = genes.loc[genes["chrom"] == chrom, "tss"].to_numpy()
            activity = rng.lognormal(0, 1, len(tss))
            near = rng.choice(tss, count // 20, p=activity / activity.sum())
            near += rng.normal(0, 1000, len(near)).astype(int)
            elsewhere = rng.integers(_MARGIN // 4, length - _MARGIN // 4, count - len(near))
            yield chrom, np.sort(np.r_[near, elsewhere]), rng


def _fold_change(
    chrom: str, start: NDArray[np.int64], rng: np.random.Generator
) -> Iterator[tuple[str, int, int, float]]:
    """Runs of the fragments' pile-up over a control that changes every 200 bases."""
    edges = np.unique(np.r_[start, start + _FRAGMENT])
    depth = start.searchsorted(edges, "right") - start.searchsorted(edges - _FRAGMENT, "right")
    control = np.maximum(rng.poisson(30, edges[-1] // 200 + 1), 25)[edges // 200] / 11.3
    value = np.round(depth / control, 5)
    return zip(repeat(chrom), edges[:-1].tolist(), edges[1:].tolist(), value.tolist())


def _alignments(chrom: str, start: NDArray[np.int64], rng: np.random.Generator) -> pa.Table:
    def letters(alphabet: bytes) -> NDArray[np.bytes_]:
        drawn = rng.choice(np.frombuffer(alphabet, "S1"), (len(start), _READ))
        return drawn.view(f"S{_READ}").ravel()

    name, flag = rng.integers(1 << 40, size=len(start)), rng.choice([0, 16], len(start))
    placed = [name, flag, chrom, start + 1, 37, f"{_READ}M", "*", 0, 0]
    return _table(len(start), [*placed, letters(b"ACGT"), letters(b"FFFFFFFFFF:<")])


def _calls(chrom: str, near: NDArray[np.int64], rng: np.random.Generator) -> pa.Table:
    """A row for each strand of each CpG, mostly methylated or mostly not."""
    start = (np.unique(near // 2 * 2)[:, None] + [0, 1]).ravel()
    depth = 1 + rng.poisson(12, len(start))
    level = np.repeat(rng.beta(0.6, 0.25, len(start) // 2), 2)
    percent = np.round(100 * rng.binomial(depth, level) / depth).astype(int)
    strand = np.tile(["+", "-"], len(start) // 2)
    shown = [chrom, start, start + 1, ".", depth, strand, start, start + 1, "0,255,0"]
    return _table(len(start), [*shown, depth, percent])


def _table(rows: int, columns: list[Any]) -> pa.Table:
    """A table of arrays and of constants."""
    arrays = [pa.repeat(one, rows) if np.isscalar(one) else pa.array(one) for one in columns]
    return pa.table(arrays, names=[str(number) for number in range(len(arrays))])
