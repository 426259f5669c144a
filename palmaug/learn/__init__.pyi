from . import report as report
from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .identification import compare as compare
from .identification import identify as identify
from .run import Run as Run
from .run import open_run as open_run
from .training import train as train
