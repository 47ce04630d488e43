"""A board, through the API."""

from tests.support.waiting import eventually


class Board:
    def __init__(self, owner, title="The week"):
        self.owner = owner
        self.id = owner.http.post("boards", json={"title": title}).raise_for_status().json()["id"]
        self.path = f"boards/{self.id}"

    def change(self, **changes):
        self.owner.http.patch(self.path, json=changes).raise_for_status()
        return self

    def try_to_add(self, title, **body):
        return self.owner.http.post(f"{self.path}/tiles", json={"title": title, **body})

    def add(self, title, **body):
        reply = self.try_to_add(title, **body)
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def seen_by(self, viewer=None, **parameters):
        """Its tiles by title, once none is loading."""

        def loaded():
            tiles = (
                (viewer or self.owner)
                .http.get(self.path, params=parameters)
                .raise_for_status()
                .json()["tiles"]
            )
            return all(tile["status"] != "loading" for tile in tiles) and [tiles]

        return {tile["title"]: tile for tile in eventually(loaded, 60)[0]}
