"""A folder of results as users get it, and what a notebook shows of it."""

from promotree.pipeline.report.contrast_view import ContrastView
from promotree.pipeline.report.explain.explanation import Explanation, explain
from promotree.pipeline.report.text.markup import TEMPLATES
from promotree.pipeline.results.saved import SavedResults


class Results(SavedResults):
    """A folder of results. Tables are read when first asked for."""

    def explain(self, gene: str, line: str | None = None) -> Explanation:
        """A gene, by id or name, in every line and contrast, or in the one that is named."""
        return explain(self, str(gene), line)

    def _repr_html_(self) -> str:
        contrasts = [ContrastView.of(self, facts) for facts in self.record.contrasts]
        template = TEMPLATES.get_template("notebook.html")
        return template.render(results=self, run=self.record, contrasts=contrasts)
