"""The other side of `benchmarks.speed`. In an environment of its own, it times what each line of input asks for."""

import asyncio
import json
import os
import sys
import time
import uuid
from typing import Any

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
    return create_deep_agent(model=model, tools=[query], subagents=[analyst], checkpointer=checkpointer)


def asking(question: str = "How many leads?") -> tuple[dict[str, Any], dict[str, Any]]:
    config = {"configurable": {"thread_id": str(uuid.uuid4())}, "max_concurrency": 32}
    return {"messages": [{"role": "user", "content": question}]}, config


def alone(agent: Any, *question: str) -> float:
    started = time.perf_counter()
    assert agent.invoke(*asking(*question))["messages"][-1].text.startswith("Found")
    return time.perf_counter() - started


async def ten_at_once(agent: Any) -> float:
    started = time.perf_counter()
    states = await asyncio.gather(*(agent.ainvoke(*asking()) for _ in range(10)))
    assert all(state["messages"][-1].text.startswith("Found") for state in states)
    return time.perf_counter() - started


async def async_saver(url: str) -> Any:
    await (pool := AsyncConnectionPool(url, open=False, **POOL)).open()
    return AsyncPostgresSaver(pool)


def main() -> None:
    url = sys.argv[1]
    with ConnectionPool(url, **POOL) as source, ConnectionPool(url, **POOL) as pool, asyncio.Runner() as loop:
        (saver := PostgresSaver(pool)).setup()
        other = loop.run(async_saver(url))
        plain, concurrent = agent_for(saver, source), agent_for(other, source)
        for line in sys.stdin:
            if (asked := line.strip()) == "ten":
                print(loop.run(ten_at_once(concurrent)), flush=True)
            else:
                print(alone(plain) if asked == "alone" else alone(plain, asked), flush=True)
        loop.run(other.conn.close())


if __name__ == "__main__":
    main()
