"""The field's figures for any recogniser, and their tables and plots."""
