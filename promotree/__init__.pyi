"""The public names. Type checkers read this file, and so does `__init__.py`."""

from .models.additive import AdditiveModel as AdditiveModel
from .models.exhaustive import ExhaustiveTree as ExhaustiveTree
from .models.learned import LinearTree as LinearTree
from .models.linear import LinearModel as LinearModel
from .models.named import NamedTree as NamedTree
from .pipeline.analysis.atlas.atlas import Atlas as Atlas
from .pipeline.analysis.model import Model as Model
from .pipeline.api import lazy_scores as lazy_scores
from .pipeline.api import open_tracks as open_tracks
from .pipeline.api import predict as predict
from .pipeline.api import run as run
from .pipeline.api import score as score
from .pipeline.errors import InputError as InputError
from .pipeline.report.figures.files import save_figure as save_figure
from .pipeline.report.figures.files import write_figures as write_figures
from .pipeline.report.figures.plotting import FIGURES as FIGURES
from .pipeline.report.figures.plotting import plot as plot
from .pipeline.report.notebook import Results as Results
from .pipeline.study.simulate import simulate_study as simulate_study
from .pipeline.study.study import Study as Study
