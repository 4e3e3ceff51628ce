"""A LangChain pipeline, and the two functions through which longreach tests it.

    pip install langchain-huggingface langchain-openai langchain-text-splitters sentence-transformers

To test the whole pipeline, give `--model py/examples/langchain_rag.py:answer`. To test its retriever alone, in front
of any model, give `--retriever examples/langchain_rag.py:search`. RAG_MODEL and OPENAI_BASE_URL choose its chat model.
"""

import os
from functools import cache

from langchain_core.embeddings import Embeddings
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_huggingface import HuggingFaceEmbeddings
from langchain_openai import ChatOpenAI
from langchain_text_splitters import RecursiveCharacterTextSplitter

MODEL = os.environ.get("RAG_MODEL", "gpt-6-luna")
PROMPT = ChatPromptTemplate(
    [
        ("system", "Answer briefly, from the excerpts alone."),
        ("user", "{excerpts}\n\nQuestion: {question}"),
    ]
)

splitter = RecursiveCharacterTextSplitter(chunk_size=600, chunk_overlap=100)
encoder = HuggingFaceEmbeddings(model_name="sentence-transformers/all-MiniLM-L6-v2")


class CachedEmbeddings(Embeddings):
    """The same chunks come back in many trials, so each is embedded once."""

    embed_query = staticmethod(cache(encoder.embed_query))

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def search(question, documents, k=4):
    """Index the documents of one trial, and return the k best chunks."""
    store = InMemoryVectorStore.from_documents(splitter.create_documents(documents), CachedEmbeddings())
    return store.similarity_search(question, k=k)


def answer(question, documents):
    """Return LangChain's message, from which longreach reads the text and the token counts."""
    excerpts = "\n\n".join(chunk.page_content for chunk in search(question, documents))
    chain = PROMPT | ChatOpenAI(model=MODEL)
    return chain.invoke({"excerpts": excerpts, "question": question})
