openapi: 3.0.3
info:
  title: Jobs, as drf-spectacular 0.30 describes them
  version: '1'
paths:
  /jobs/:
    get:
      operationId: jobs_list
      parameters:
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: search
        required: false
        in: query
        description: A search term.
        schema:
          type: string
      tags:
      - jobs
      security:
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedJobList'
          description: ''
    post:
      operationId: jobs_create
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Job'
          application/x-www-form-urlencoded:
            schema:
              $ref: '#/components/schemas/Job'
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/Job'
        required: true
      security:
      - {}
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
  /jobs/{id}/:
    get:
      operationId: jobs_retrieve
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this job.
        required: true
      tags:
      - jobs
      security:
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
  /jobs/{id}/move/:
    post:
      operationId: jobs_move_create
      description: Move a job to another time.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this job.
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Move'
          application/x-www-form-urlencoded:
            schema:
              $ref: '#/components/schemas/Move'
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/Move'
        required: true
      security:
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
components:
  schemas:
    BlankEnum:
      enum:
      - ''
    Job:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        site:
          allOf:
          - $ref: '#/components/schemas/Site'
          nullable: true
        steps:
          type: array
          items:
            $ref: '#/components/schemas/Step'
        title:
          type: string
          maxLength: 80
        priority:
          nullable: true
          oneOf:
          - $ref: '#/components/schemas/PriorityEnum'
          - $ref: '#/components/schemas/BlankEnum'
          - $ref: '#/components/schemas/NullEnum'
        starts_at:
          type: string
          format: date-time
          nullable: true
        created_at:
          type: string
          format: date-time
          readOnly: true
        status:
          allOf:
          - $ref: '#/components/schemas/StatusEnum'
          minimum: -2147483648
          maximum: 2147483647
      required:
      - created_at
      - id
      - title
    Move:
      type: object
      properties:
        starts_at:
          type: string
          format: date-time
          description: When the visit begins.
      required:
      - starts_at
    NullEnum:
      enum:
      - null
    PaginatedJobList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Job'
    PriorityEnum:
      enum:
      - low
      - high
      type: string
      description: |-
        * `low` - Low
        * `high` - High
    Site:
      type: object
      properties:
        town:
          type: string
      required:
      - town
    StatusEnum:
      enum:
      - 1
      - 2
      type: integer
      description: |-
        * `1` - Open
        * `2` - Done
    Step:
      type: object
      properties:
        name:
          type: string
        steps:
          type: array
          items:
            $ref: '#/components/schemas/Step'
      required:
      - name
