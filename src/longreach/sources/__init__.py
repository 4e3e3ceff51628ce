"""What users bring, and what is downloaded: documents, tables, question sets and corpora."""
