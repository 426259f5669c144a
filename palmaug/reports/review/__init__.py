"""The review page: one HTML file on which to see a set's errors and mend them."""

from palmaug.reports.review.page import Round, check_review, write_review

__all__ = ["Round", "check_review", "write_review"]
