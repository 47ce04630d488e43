"""What an operator runs: the `descant` commands and all that stands behind them."""
