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
  diary:
    description: Lists and moves booked viewings.
    openapi: diary.openapi.yaml
    url: ${DESCANT_DEMO_DIARY_URL}
    identity: true
    risks: {listViewings: read, getViewing: read, moveViewing: medium}
    shows: {moveViewing: getViewing}
# Both groups have the diary, which knows who is asking. Neither has the CRM, which doesn't.
groups:
  manager:
    sources:
      lettings:
        properties: {match: {id: properties}}
        leads: {match: {property_id: properties}}
        viewings: true
        "*": true
      crm: &own_chats
        conversations: {match: {property_id: properties}}
        messages: true
        contacts: {via: {column: _id, table: conversations, key: contact_id}}
      faq: true
  agent:
    sources:
      lettings:
        properties: {match: {id: properties}}
        units: true
        tenancies: {hidden: [monthly_rent]}
        leads: {match: {property_id: properties}}
        viewings: true
      crm: *own_chats
      faq:
        faqs: {where: topic != "repairs"}
tenants:
  harbour:
    name: Harbour Lettings
    timezone: Europe/London
    sources: {lettings: 1, crm: 1, faq: 1}
    members:
      owner@harbour.example: admin
      manager@harbour.example: {role: admin, group: manager, attributes: {properties: [101, 102, 103]}}
      agent@harbour.example: {role: member, group: agent, attributes: {properties: [101, 102]}}
    integrations:
      email: {from: assistant@harbour.example}
      crm: {token: harbour}
      diary: {}
  maple:
    name: Maple Rentals
    timezone: America/Toronto
    sources: {lettings: 2, crm: 2, faq: 2}
    members:
      owner@maple.example: admin
      manager@maple.example: {role: admin, group: manager, attributes: {properties: [201, 202, 203]}}
      agent@maple.example: {role: member, group: agent, attributes: {properties: [201, 202]}}
    integrations:
      email: {from: assistant@maple.example}
      crm: {token: maple}
      diary: {}
