"""Three beats and two workers take 1,000 schedules that fall due together. Then an idle tick over 100,000."""

import time
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import Any

from agents.evals.scripted import Say
from tests.support.throwaway import throwaway_stack
from tests.support.waiting import eventually

DUE, IDLE, TENANTS = 1000, 100_000, 20
_ADD = """
    INSERT INTO scheduler_schedule (id, member_id, prompt, condition, cron, timezone, email_to, slack,
        sealed_webhook_url, sealed_webhook_secret, status, next_due_at, paused_because)
    SELECT gen_random_uuid(), member.id, 'How is it going?', '', '0 0 1 1 *', 'UTC', '[]', false, '', '', 'active', %s, ''
    FROM tenants_member member, generate_series(1, %s) WHERE email LIKE 'admin@%%'
"""
_TIME_A_TICK = """
import time
from agents.tasks import tick
for _ in range(60):
    started = time.perf_counter(); tick(); print(time.perf_counter() - started)
"""


def seconds_to_start(stack: Any) -> float:
    """From sending a message to the brain's first words."""
    client = stack.client("t0")
    with client.socket(client.conversation()) as socket:
        started = time.perf_counter()
        socket.send(type="message", text="Hello")
        socket.until("text")
        return time.perf_counter() - started


def main() -> None:
    processes = ("worker", "worker2", "web", "beat", "beat2", "beat3")
    with throwaway_stack(processes=processes) as (stack, _):
        tenants = (f"t{n}: {{name: T, members: {{admin@t{n}.example: admin}}}}" for n in range(TENANTS))
        stack.apply(f"tenants: {{{', '.join(tenants)}}}")
        stack.script = lambda prompt: Say("All is well.", delay=0 if prompt.question == "Hello" else 0.3)
        quiet = median(seconds_to_start(stack) for _ in range(5))

        stack.sql(_ADD, due := datetime.now(UTC) + timedelta(seconds=2), DUE // TENANTS)
        eventually(lambda: stack.sql("SELECT 1 FROM scheduler_occurrence LIMIT 1"))
        stack.kill("beat2")
        busy = []
        while not stack.sql(
            "SELECT 1 FROM scheduler_occurrence HAVING count(*) FILTER (WHERE status = 'open') = 0"
        ):
            busy.append(seconds_to_start(stack))
            time.sleep(1)
        [(count, schedules, done, last)] = stack.sql(
            "SELECT count(*), count(DISTINCT schedule_id), count(*) FILTER (WHERE status = 'done'), max(claimed_at) "
            "FROM scheduler_occurrence"
        )
        print(f"{count} occurrences of {schedules} schedules, {done} done")
        print(f"The last was claimed {(last - due).total_seconds():.1f} s after its time")
        print(f"All had run after {(datetime.now(UTC) - due).total_seconds():.0f} s")
        print(
            f"A chat turn starts in {quiet:.2f} s when quiet. Meanwhile, of {len(busy)}: median {median(busy):.2f} s "
            f"({median(busy) / quiet:.1f} times), slowest {max(busy):.2f} s"
        )

        stack.kill(*stack.processes)
        stack.sql(_ADD, due + timedelta(days=30), (IDLE - DUE) // TENANTS)
        stack.sql("ANALYZE")
        ticks = list(map(float, stack.descant("shell", "--no-imports", "-c", _TIME_A_TICK).stdout.split()))[
            10:
        ]
        print(
            f"An idle tick over {IDLE:,}: median {median(ticks) * 1000:.1f} ms, slowest {max(ticks) * 1000:.1f} ms"
        )


if __name__ == "__main__":
    main()
