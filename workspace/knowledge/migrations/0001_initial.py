import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.datetime
from django.db import migrations, models

import workspace.db.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Page",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                (
                    "layer",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (1, "Catalog"),
                            (2, "Sample"),
                            (3, "Description"),
                            (4, "Written"),
                            (5, "Recall"),
                        ]
                    ),
                ),
                ("text", models.TextField()),
                ("source", models.CharField(blank=True, max_length=64)),
                ("table", models.TextField(blank=True)),
                ("stamp", models.CharField(blank=True, db_index=True, max_length=32)),
                ("basis", models.CharField(blank=True, max_length=32)),
                ("neighbours", workspace.db.fields.OrderedJSONField(default=list)),
                ("checked_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recalled",
                        to="tenants.member",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pages",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "wiki page",
            },
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("gist", models.TextField()),
                ("words", django.contrib.postgres.search.SearchVectorField()),
                ("embedded_with", models.CharField(blank=True, db_index=True, max_length=255)),
                (
                    "page",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="knowledge.page",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredSkill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("text", models.TextField()),
                ("digest", models.CharField(max_length=32)),
                (
                    "tenant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skills",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill",
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "chunk",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="knowledge.chunk",
                    ),
                ),
                ("model", models.CharField(max_length=255)),
                ("vector", models.TextField()),
                (
                    "page",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knowledge.page"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="page",
            constraint=models.UniqueConstraint(
                models.F("path"),
                models.F("layer"),
                django.db.models.functions.comparison.Coalesce("tenant", 0),
                name="one_page_per_layer",
            ),
        ),
        migrations.AddIndex(
            model_name="chunk",
            index=django.contrib.postgres.indexes.GinIndex(fields=["words"], name="chunks_by_word"),
        ),
        migrations.AddConstraint(
            model_name="storedskill",
            constraint=models.UniqueConstraint(
                models.F("name"),
                django.db.models.functions.comparison.Coalesce("tenant", 0),
                name="one_skill_per_name",
            ),
        ),
    ]
