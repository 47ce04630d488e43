"""Model calls and their cost: budgets before a call, and accounts after it."""
