"""Word, PowerPoint, OpenDocument and RTF files, with tracked changes accepted and without hidden or struck-out text."""
