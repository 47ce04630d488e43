"""Why a metric moved: code searches its dimensions, singly and in pairs, for what carries the change."""
