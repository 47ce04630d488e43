openapi: 3.1.0
info: {title: The lettings diary, version: "1"}
paths:
  /viewings:
    get:
      operationId: listViewings
      summary: List the next 20 booked viewings
      responses:
        "200":
          description: Soonest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Viewing"}}
  /viewings/{viewing_id}:
    parameters: [$ref: "#/components/parameters/viewing_id"]
    get:
      operationId: getViewing
      summary: Read a booked viewing
      responses:
        "200": {$ref: "#/components/responses/Viewing"}
        "404": {description: The member has no such viewing.}
  /viewings/{viewing_id}/move:
    parameters: [$ref: "#/components/parameters/viewing_id"]
    post:
      operationId: moveViewing
      summary: Move a viewing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [scheduled_at]
              properties:
                scheduled_at: {title: Time, type: string, format: date-time}
      responses:
        "200": {$ref: "#/components/responses/Viewing"}
        "404": {description: The member has no such viewing.}
        "422": {description: The time is in the past.}
components:
  parameters:
    viewing_id: {name: viewing_id, in: path, required: true, schema: {title: Viewing, type: integer}}
  responses:
    Viewing:
      description: The viewing as it now stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Viewing"}
  schemas:
    Viewing:
      type: object
      properties:
        id: {type: integer}
        lead: {type: string}
        property: {type: string}
        scheduled_at: {type: string, format: date-time}
