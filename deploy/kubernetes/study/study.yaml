# Workers cannot see this folder, so every input needs an https:// or s3:// address.
genes: https://ftp.ebi.ac.uk/pub/databases/gencode/Gencode_human/release_29/gencode.v29.annotation.gtf.gz
# Write this with: promotree encode --out deploy/kubernetes/study/samples.tsv
samples: samples.tsv
