site_name: Descant
site_dir: build/site
theme:
  name: mkdocs
  highlightjs: false  # It would be fetched from another site.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - What Descant is: index.md
      - tutorial.md
      - glossary.md
  - Set up:
      - sources.md
      - policies.md
      - groups.md
      - embedding.md
      - languages.md
  - Use:
      - chat.md
      - files.md
      - boards.md
      - alerts.md
      - schedules.md
      - sharing.md
      - memory.md
  - Improve:
      - metrics.md
      - knowledge.md
      - fast-path.md
      - insights.md
      - evals.md
  - Act:
      - approvals.md
      - openapi.md
      - integrations.md
      - sandbox.md
  - Run:
      - deployment.md
      - models.md
      - costs.md
      - running.md
      - admin.md
  - Reference:
      - commands.md
      - settings.md
      - api.md
      - postgres.md
      - mysql.md
      - mongo.md
      - milvus.md
      - scripted-model.md
      - developing.md
  - Reasons:
      - architecture.md
      - security.md
      - figures.md
      - measurements.md
