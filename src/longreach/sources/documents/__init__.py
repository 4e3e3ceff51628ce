"""A user's documents: folders, archives and files, read once and kept as text."""

from longreach.sources.documents.collection import Collection, Document, Unread
from longreach.sources.documents.loading import NAMED, PART_SIZE, load_documents

__all__ = ["NAMED", "PART_SIZE", "Collection", "Document", "Unread", "load_documents"]
