"""The task `doc-multi`: questions whose evidence is in several of the user's documents."""

from typing import Literal

from longreach.tasks.base import task
from longreach.tasks.documents.qa import DocQA


@task("doc-multi")
class DocMulti(DocQA):
    """Answer a question that needs two or more of your documents, set among the others."""

    needs: Literal["one", "several", "any"] = "several"
