"""An HTTP API's operations as tools. `apply` reads its OpenAPI document once, and calls use what was read."""
