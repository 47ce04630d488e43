"""The other side of `benchmarks.speed`. It runs in an environment of its own, and prints its figures as JSON."""

import asyncio
import json
import os
import sys
import time
import uuid
from typing import Any

import psutil
from deepagents import create_deep_agent
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg_pool import AsyncConnectionPool, ConnectionPool

POOL: dict[str, Any] = {"min_size": 10, "kwargs": {"autocommit": True}}


def agent_for(checkpointer: Any, source: ConnectionPool) -> Any:
    def query(sql: str) -> str:
        """Run one SQL query."""
        with source.connection() as database:
            return json.dumps(database.execute(sql.encode()).fetchall())

    analyst = {
        "name": "analyst",
        "description": "Queries the database.",
        "system_prompt": "Run the query.",
        "tools": [query],
    }
    # Left to itself, it would ignore that variable and call the real service.
    model = ChatAnthropic(
        model="claude-sonnet-4-6", base_url=os.environ["ANTHROPIC_API_BASE"], streaming=True
    )
    return create_deep_agent(model=model, subagents=[analyst], checkpointer=checkpointer)


def asking() -> tuple[dict[str, Any], dict[str, Any]]:
    config = {"configurable": {"thread_id": str(uuid.uuid4())}, "max_concurrency": 32}
    return {"messages": [{"role": "user", "content": "How many leads?"}]}, config


def one_at_a_time(url: str, source: ConnectionPool, turns: int) -> dict[str, Any]:
    with ConnectionPool(url, **POOL) as pool:
        (saver := PostgresSaver(pool)).setup()
        agent, seconds = agent_for(saver, source), []
        agent.invoke(*asking())
        cpu = time.process_time()
        for _ in range(turns):
            started = time.perf_counter()
            assert agent.invoke(*asking())["messages"][-1].text.startswith("Found")
            seconds.append(time.perf_counter() - started)
        return {"alone": seconds, "cpu": (time.process_time() - cpu) / turns}


async def ten_at_once(url: str, source: ConnectionPool, rounds: int) -> list[float]:
    async with AsyncConnectionPool(url, open=False, **POOL) as pool:
        agent, seconds = agent_for(AsyncPostgresSaver(pool), source), []
        await agent.ainvoke(*asking())
        for _ in range(rounds):
            started = time.perf_counter()
            await asyncio.gather(*(agent.ainvoke(*asking()) for _ in range(10)))
            seconds.append(time.perf_counter() - started)
        return seconds


def main() -> None:
    url, turns, rounds = sys.argv[1:]
    with ConnectionPool(url, **POOL) as source:
        figures = one_at_a_time(url, source, int(turns))
        figures["ten"] = asyncio.run(ten_at_once(url, source, int(rounds)))
    print(json.dumps(figures | {"megabytes": psutil.Process().memory_info().rss / 2**20}))


if __name__ == "__main__":
    main()
