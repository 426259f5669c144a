"""From photos to a report with a paper's tables beside ours."""
