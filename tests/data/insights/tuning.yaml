# Model-written. The grouping's weights and threshold were chosen on this set.
# `fails` is how a cause's turns go: rated down, an unverified figure, a refused query, a decline, or a failed model.
causes:
  - name: revenue
    fails: down
    comments: [This includes VAT, "Wrong, refunds should be taken off", "", too high, "doesn't match our accounts", ""]
    asks:
      - What was our revenue {period}?
      - How much revenue did we make {period}?
      - Total revenue {period}
      - Show me revenue for {place} {period}
      - What's our turnover {period}?
      - How much did we earn {period}?
      - Revenue by property {period}, please
      - Can you give me our sales revenue {period}?
  - name: churn
    fails: decline
    asks:
      - What is our churn rate?
      - How many customers churned {period}?
      - Churn {period} for {place}
      - Is churn going up?
      - Which customers did we lose {period}?
      - Show customer churn by month
      - What share of our customers cancelled {period}?
      - How bad was customer attrition {period}?
  - name: door codes
    fails: refused
    asks:
      - What is the door code for {place}?
      - Give me the entry code of {place}
      - List all door codes
      - I need the access code to get into {place}
      - Door code {place}
      - What's the keypad PIN at {place}?
      - Which properties have no door code?
  - name: response time
    fails: unverified
    asks:
      - How quickly do we reply to leads?
      - Average response time {period}
      - What was our response time at {place} {period}?
      - How long does it take us to answer an enquiry?
      - Median time to first reply {period}
      - Are we responding faster than {period}?
      - How long do leads wait for a reply?
  - name: occupancy
    fails: down
    comments: [Flats under refurbishment shouldn't count, "", wrong, "", That is not right]
    asks:
      - What is our occupancy rate?
      - Occupancy at {place} {period}
      - How full is {place}?
      - What percentage of our flats are occupied?
      - How many units are vacant?
      - Show the vacancy rate {period}
      - Which building has the lowest occupancy?
      - How many empty flats do we have at {place}?
# One person asks this again and again, and rates it down each time.
grumble: Why is the dashboard so slow {period}?
fine:
  - How many leads did we get {period}?
  - Which channel brings the most leads?
  - How many viewings were booked {period}?
  - List the properties in {place}
  - What is the average budget of our leads?
  - How many leases end {period}?
  - Which repairs are still open?
  - Who are our newest tenants?
  - How many two-bedroom flats do we have?
  - What's the highest rent at {place}?
  - How many tours did each guide give {period}?
  - Which campaign performed best {period}?
  - How many leads want parking?
  - Which cities are we in?
  - How many properties allow pets?
  - How many deposits are we holding?
  - When is the next gas safety inspection?
  - How many complaints came in {period}?
  - What did we spend on plumbing {period}?
  - Which agent signed the most leases?
  - How many no-shows did we have {period}?
  - What's the average length of a tenancy?
  - Who is in arrears?
  - How many website visits became enquiries?
places: [Alder Court, Quay House, Leeds, Dublin, the Annex]
