"""Matching ROIs against their labels, with a matcher that needs no training."""

from palmaug.reports.auditing.findings import Finding
from palmaug.reports.auditing.sample import check_labels
from palmaug.reports.auditing.sets import Audit, audit, examine, read_parts

__all__ = ["Audit", "Finding", "audit", "check_labels", "examine", "read_parts"]
