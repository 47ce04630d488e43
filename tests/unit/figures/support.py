from agents.harness.results import Result


def result(columns, rows, id="r1", **more):
    return Result(id=id, columns=columns, rows=rows, **{"source": "crm", "query": "", **more})


def stored(found, id="r9"):
    return Result(id=id, **vars(found))
