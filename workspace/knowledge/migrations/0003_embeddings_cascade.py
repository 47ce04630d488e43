from django.db import migrations, models

KEY = "knowledge_embedding_chunk_id_ceb06cd5_fk_knowledge_chunk_id"


def on_delete(action: str) -> str:
    return f"""
        ALTER TABLE knowledge_embedding DROP CONSTRAINT {KEY},
        ADD CONSTRAINT {KEY} FOREIGN KEY (chunk_id) REFERENCES knowledge_chunk (id)
        ON DELETE {action} DEFERRABLE INITIALLY DEFERRED
    """


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0002_pgvector")]
    operations = [
        migrations.AlterField(
            "embedding",
            "chunk",
            models.OneToOneField("knowledge.chunk", models.DO_NOTHING, primary_key=True, serialize=False),
        ),
        migrations.AlterField(
            "embedding", "page", models.ForeignKey("knowledge.page", models.DO_NOTHING, related_name="+")
        ),
        migrations.RunSQL([on_delete("CASCADE")], [on_delete("NO ACTION")]),
    ]
