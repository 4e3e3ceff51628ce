"""The report page, its charts, and the review page."""
