"""Puts the demo company's FAQs in the embedded Milvus."""

import sys
from contextlib import closing

from config.ops.demo.company import Record
from workspace.knowledge import embedding

COLLECTION = "faqs"
DIMENSION = 384


def load(server_url: str, faqs: list[Record]) -> str:
    from datasources.stores.milvus.driver import DataType  # Slow to import, and it must come first.

    # isort: split
    from pymilvus import MilvusClient

    try:
        vectors = embedding.embed(
            embedding.DEFAULT_MODEL, [f"{faq['question']} {faq['answer']}" for faq in faqs]
        )
    except embedding.EmbeddingError as error:
        print(f"{error} FAQs can be filtered, but not searched by meaning.", file=sys.stderr)
        vectors = [[1.0] * DIMENSION for _ in faqs]
    with closing(MilvusClient(server_url, dedicated=True)) as client:
        if not client.has_collection(COLLECTION):
            schema = client.create_schema(
                description="What the chat bot answers. crm's messages.faq_id is this id"
            )
            schema.add_field("id", DataType.INT64, is_primary=True)
            schema.add_field("agency_id", DataType.INT64)
            for name in ("topic", "question", "answer"):
                schema.add_field(name, DataType.VARCHAR, max_length=500)
            schema.add_field("embedding", DataType.FLOAT_VECTOR, dim=DIMENSION)
            index = client.prepare_index_params()
            index.add_index("embedding", index_type="FLAT", metric_type="COSINE")
            client.create_collection(COLLECTION, schema=schema, index_params=index)
        client.upsert(
            COLLECTION, [faq | {"embedding": vector} for faq, vector in zip(faqs, vectors, strict=True)]
        )
    return server_url
