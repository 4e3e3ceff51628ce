"""PDF files. PDFium gives the characters and their places; lines, tables and paragraphs are rebuilt here."""

from longreach.sources.documents.formats.pdf.reading import pdf_pages

__all__ = ["pdf_pages"]
