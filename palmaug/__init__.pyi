from . import learn as learn
from . import torch as torch
from .data.dataset import Batch as Batch
from .data.dataset import Dataset as Dataset
from .data.dataset import open as open
from .errors import PalmaugError as PalmaugError
from .learn.evaluation import evaluate as evaluate
from .learn.identification import identify as identify
from .learn.training import train as train
from .papers.reproduction import reproduce as reproduce
from .pipeline.building import build as build
from .pipeline.checking import verify as verify
from .pipeline.generating import synth as synth
from .pipeline.rebuilding import rebuild as rebuild
from .pipeline.roi_files import write_rois as write_rois
from .quickstart import demo as demo
from .reports.auditing import Audit as Audit
from .reports.auditing import audit as audit
from .reports.contact_sheet import preview as preview
from .reports.description import info as info
from .reports.exporting import export as export
from .roi.cropping import crop as crop
from .splits.split_files import Split as Split
from .splits.splitting import split as split
from .store.manifest import Manifest as Manifest
from .store.manifest import Plan as Plan

__version__: str
