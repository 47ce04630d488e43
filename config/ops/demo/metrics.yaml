metrics:
  enquiries:
    description: Leads, by the day that they came in.
    source: lettings
    table: leads
    count: "*"
    time: created_at
    by: {channel: channel, property: property_id.name}
  signed_enquiries:
    description: Leads that have since signed a tenancy, by the day that they came in.
    synonyms: [signed leads]
    source: lettings
    table: leads
    count: "*"
    where: status = 'signed'
    time: created_at
    by: {channel: channel, property: property_id.name}
  conversion:
    description: The share of a period's leads that have since signed.
    synonyms: [conversion rate]
    unit: "%"
    formula: 100 * signed_enquiries / enquiries
  repair_costs:
    description: The cost of repairs, by the day that they were closed.
    synonyms: [repair spend]
    source: lettings
    table: repairs
    sum: cost
    time: closed_at
    by: {category: category, property: unit_id.property_id.name}
  rent_roll:
    description: The monthly rent of the tenancies that run on the period's last day.
    source: lettings
    query: >-
      SELECT t.monthly_rent, p.name AS property
      FROM tenancies t JOIN units u ON u.id = t.unit_id JOIN properties p ON p.id = u.property_id
      WHERE {period.end} - 1 BETWEEN t.starts_on AND t.ends_on
    sum: monthly_rent
    by: {property: property}
  chats:
    description: Chats with the agency, by the day that they started.
    source: crm
    table: conversations
    count: "*"
    time: started_at
    by: {channel: channel}
  chats_per_enquiry:
    description: Chats in the CRM, over leads in the lettings database.
    synonyms: [chats per lead]
    formula: chats / enquiries
