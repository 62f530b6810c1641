site_name: Wellkept
use_directory_urls: false # So that the built site also opens from a folder.

theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another host.
  navigation_depth: 2
extra_css: [manual.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Start:
      - start/install.md
      - start/tutorial.md
      - start/promises.md
  - Guides:
      - guides/memory.md
      - guides/conversations.md
      - guides/extraction.md
      - guides/summaries.md
      - guides/review.md
      - guides/forgetting.md
      - guides/documents.md
      - guides/import.md
      - guides/export.md
      - guides/access.md
      - guides/panel.md
      - guides/customers.md
      - guides/gate.md
      - guides/evaluation.md
  - Integrations:
      - integrations/client.md
      - integrations/typescript.md
      - integrations/mcp.md
      - integrations/langgraph.md
      - integrations/llamaindex.md
      - integrations/mem0.md
      - integrations/memory-tool.md
      - integrations/webhooks.md
  - Operate:
      - operate/accounts.md
      - operate/sign-in.md
      - operate/deployment.md
      - operate/monitoring.md
      - operate/backups.md
      - operate/embeddings.md
      - operate/judge.md
      - operate/providers.md
      - operate/faults.md
      - operate/threat-model.md
      - operate/troubleshooting.md
  - Reference:
      - reference/glossary.md
      - reference/api.md
      - reference/records.md
      - reference/commands.md
      - reference/configuration.md
      - reference/limits.md
      - reference/search.md
      - reference/checks.md
      - reference/models.md
      - reference/import-formats.md
      - reference/export-format.md
      - reference/eval-cases.md
      - reference/stability.md
  - Measurements:
      - measurements/speed.md
      - measurements/throughput.md
      - measurements/search-quality.md
      - measurements/chat-memory.md
      - measurements/capture.md
      - measurements/restatements.md
      - measurements/check-errors.md
      - measurements/descriptions.md
      - measurements/chat-requests.md
      - measurements/limit-costs.md
      - measurements/fault-run.md
      - measurements/model-trials.md
      - measurements/peers.md
  - Develop:
      - develop/development.md
      - develop/architecture.md
