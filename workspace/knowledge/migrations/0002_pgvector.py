from django.db import migrations

# Where pgvector is missing or not ours to create, vectors stay text and search is lexical.
USE_PGVECTOR = """
DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS vector;
    ALTER TABLE knowledge_embedding ALTER vector TYPE vector USING vector::vector;
    ALTER TABLE knowledge_embedding ALTER vector SET STORAGE MAIN;
EXCEPTION WHEN feature_not_supported OR undefined_file OR insufficient_privilege OR undefined_object THEN
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0001_initial")]
    operations = [migrations.RunSQL([USE_PGVECTOR], migrations.RunSQL.noop)]
