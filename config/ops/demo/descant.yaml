sources:
  lettings:
    kind: postgres
    url: ${DESCANT_DEMO_POSTGRES_URL}
    description: Properties, flats, tenancies, leads, viewings and repairs.
    tables:
      agencies: {tenant: id}
      properties: {tenant: agency_id, hidden: [door_code]}
      units: {via: {column: property_id, table: properties, key: id}}
      tenancies: {via: {column: unit_id, table: units, key: id}}
      repairs: {via: {column: unit_id, table: units, key: id}}
      leads: {tenant: agency_id, hidden: [national_id]}
      viewings: {via: {column: lead_id, table: leads, key: id}}
  crm:
    kind: mongo
    url: ${DESCANT_DEMO_MONGO_URL}
    description: >-
      Contacts and their chats with the agency. A contact's _id is its lead's id in lettings, and property_id
      is a property there. A message has a faq_id when the bot answered from that FAQ.
    tables:
      contacts: {tenant: agency_id, hidden: [profile.credit_score]}
      conversations: {tenant: agency_id}
      messages: {via: {column: conversation_id, table: conversations, key: _id}}
  faq:
    kind: milvus
    url: ${DESCANT_DEMO_MILVUS_URL}
    embedding_model: sentence-transformers/all-MiniLM-L6-v2
    description: The questions and answers that the chat bot knows.
    tables:
      faqs: {tenant: agency_id}
integrations:
  crm:
    description: The agency's follow-ups with its contacts.
    url: ${DESCANT_DEMO_CRM_URL}
    trust_read_only_hints: true
    risks: {add_follow_up: medium}
tenants:
  harbour:
    name: Harbour Lettings
    timezone: Europe/London
    sources: {lettings: 1, crm: 1, faq: 1}
    members: {manager@harbour.example: admin, agent@harbour.example: member}
    integrations:
      email: {from: assistant@harbour.example}
      crm: {token: harbour}
  maple:
    name: Maple Rentals
    timezone: America/Toronto
    sources: {lettings: 2, crm: 2, faq: 2}
    members: {manager@maple.example: admin, agent@maple.example: member}
    integrations:
      email: {from: assistant@maple.example}
      crm: {token: maple}
