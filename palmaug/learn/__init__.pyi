from . import report as report
from .run import open_run as open_run
