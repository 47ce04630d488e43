verified_queries:
  viewings:
    question: How many viewings did we have {period}?
    paraphrases: ["How many viewings were booked for {period}?"]
    synonyms:
      viewing: [property viewing, flat viewing, viewing appointment, showing, tour]
    ignore: [scheduled, conducted, conduct, run, hosted, host, in the diary, on the calendar, will]
    parameters: {period: {type: period}}
    queries:
      viewings:
        source: lettings
        query: SELECT count(*) AS n FROM viewings WHERE scheduled_at >= {period.start} AND scheduled_at < {period.end}
    answer: The diary has **{viewings.n} viewings** {period}.
  leads-by-channel:
    question: How many leads came from {channel} {period}?
    synonyms:
      lead: &leads [enquiry, inquiry, prospect]
    ignore: [channel, source, sourced, generate, generated, bring in, brought in, bring, send, sent, produce, produced, arrived, arrive, originated]
    parameters:
      period: {type: period}
      channel: {type: name, values: [portal, website, phone, referral, walk-in]}
    paraphrases:
      - How many leads came in by {channel} {period}?
      - How many leads came in over the {channel} {period}?
      - How many leads came by way of {channel} {period}?
      - How many leads can we attribute to {channel} {period}?
      - How many people enquired through {channel} {period}?
    queries:
      leads:
        source: lettings
        query: >-
          SELECT count(*) AS n FROM leads
          WHERE channel = {channel} AND created_at >= {period.start} AND created_at < {period.end}
    answer: You got **{leads.n} {channel} leads** {period}.
  top-properties:
    question: Which {n} properties had the most leads {period}?
    paraphrases:
      - Top {n} properties by leads {period}
      - Our best {n} properties by leads {period}
      - Rank the properties by leads {period}
      - Rank the properties by number of leads {period}
      - Rank the top {n} properties by leads {period}
    synonyms:
      lead: *leads
      property: [building]
      by: [in terms of, ranked by]
    ignore: [list, name, attracted, generated, brought in, drew, pulled in, produced]
    parameters:
      period: {type: period}
      n: {type: limit, default: 5}
    queries:
      top:
        source: lettings
        query: >-
          SELECT p.name AS property, count(*) AS leads FROM leads l JOIN properties p ON p.id = l.property_id
          WHERE l.created_at >= {period.start} AND l.created_at < {period.end} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {n}
    answer: |
      **{top.property}** had the most leads {period}:
      {top}
    empty: There were no leads {period}.
  repairs-opened:
    question: How many repairs were reported {period}?
    paraphrases: ["How many new repairs {period}?", "How many new repairs were reported {period}?", "How many repair requests {period}?"]
    synonyms:
      repair: &repairs [repair job, maintenance job, maintenance issue, repair ticket, maintenance ticket, maintenance]
      reported: [report, came in, come in, came, come, opened, raised, logged, submitted, requested, filed, requests logged, requests raised, requests submitted, requests opened]
    ignore: [tenants, by tenants]
    parameters: {period: {type: period}}
    queries:
      repairs:
        source: lettings
        query: SELECT count(*) AS n FROM repairs WHERE opened_at >= {period.start} AND opened_at < {period.end}
    answer: "**{repairs.n} repairs** were reported {period}."
  open-repairs:
    question: How many repairs are open now?
    paraphrases: ["How big is the repairs backlog?", "What is the size of the repairs backlog?"]
    synonyms:
      repair: *repairs
      open: [outstanding, unresolved, pending, unfinished, incomplete, not closed, not been closed, not yet closed]
    ignore: [still, yet, remain, left, requests]
    queries:
      repairs: {source: lettings, query: SELECT count(*) AS n FROM repairs WHERE closed_at IS NULL}
    answer: "**{repairs.n} repairs** are open."
  repair-spend:
    question: How much did we spend on repairs {period}?
    paraphrases: ["What did repairs cost {period}?"]
    synonyms:
      repair: *repairs
      spend: [spent, spending, cost, pay, paid, pay out, paid out, expenditure, expenses, outlay, set us back, went on, went to, go on]
    ignore: [money, work]
    parameters: {period: {type: period}}
    queries:
      spend:
        source: lettings
        query: >-
          SELECT coalesce(sum(cost), 0) AS cost, count(*) AS jobs FROM repairs
          WHERE closed_at >= {period.start} AND closed_at < {period.end}
    answer: The {spend.jobs} repairs that were finished {period} cost **{spend.cost}**.
  occupancy:
    question: What is the occupancy at {property} now?
    paraphrases:
      - What percentage of flats at {property} are occupied?
      - What percentage of {property} is occupied?
      - How full is {property}?
      - How occupied is {property}?
    synonyms:
      occupancy: [occupancy rate, occupancy %, occupancy level, level of occupancy, occupancy percentage, percentage occupancy]
      flat: &flats [unit, apartment]
      occupied: [let, rented, rented out, let out, tenanted]
    parameters:
      property: &property {type: name, values_from: {source: lettings, query: SELECT name FROM properties}}
    queries:
      flats:
        source: lettings
        query: >-
          SELECT round(100.0 * count(t.id) / count(*), 1) AS percent, count(t.id) AS let, count(*) AS flats
          FROM units u JOIN properties p ON p.id = u.property_id
          LEFT JOIN tenancies t ON t.unit_id = u.id AND current_date BETWEEN t.starts_on AND t.ends_on
          WHERE p.name = {property}
    answer: "{property} is **{flats.percent}%** occupied today, with {flats.let} of its {flats.flats} flats let."
  asking-rent:
    question: What is the average rent at {property} now?
    synonyms:
      rent: [monthly rent, asking rent, monthly asking rent, rent per month, rental price, rent price]
      flat: *flats
      average: [typical, typically]
    ignore: [flat, per flat, per unit, per month, charge, charged, ask, across]
    parameters: {property: *property}
    queries:
      rent:
        source: lettings
        query: >-
          SELECT round(avg(u.monthly_rent), 2) AS average FROM units u JOIN properties p ON p.id = u.property_id
          WHERE p.name = {property}
    answer: The average asking rent at {property} is **{rent.average}** a month.
  tenancies-ending:
    question: How many tenancies end {period}?
    synonyms:
      tenancy: [lease, tenancy agreement, rental agreement, contract]
      end: [end date, expiry date, ending, ended, expire, expiring, expired, expiry, finish, finishing, finished, run out, running out, come to an end, coming to an end]
    ignore: [will, due to, set to, going to, scheduled to]
    parameters: {period: {type: period, ahead: true}}
    queries:
      tenancies:
        source: lettings
        query: SELECT count(*) AS n FROM tenancies WHERE ends_on >= {period.start} AND ends_on < {period.end}
    answer: "**{tenancies.n} tenancies** have their last day {period}."
  chats:
    question: How many chats did we have {period}?
    synonyms:
      chat: [conversation, chat conversation, chat session]
    ignore: [live, opened, started, start, began, begun, initiated, handle, handled]
    parameters: {period: {type: period}}
    queries:
      chats:
        source: crm
        query:
          collection: conversations
          pipeline:
            - $match: {started_at: {$gte: "{period.start}", $lt: "{period.end}"}}
            - $count: n
    answer: "**{chats.n} chats** started {period}."
    empty: No chat started {period}.
