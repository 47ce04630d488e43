# Model-written, together with tuning.yaml. Nothing was chosen on this set.
causes:
  - name: cancelled jobs
    fails: down
    comments: [Status 3 means cancelled, "", "no, we had far more", wrong, ""]
    asks:
      - How many jobs were cancelled {period}?
      - Cancellations {period}
      - Show me the cancelled jobs in {place}
      - What's our cancellation rate?
      - How many bookings got called off {period}?
      - Which customers cancel most often?
      - Number of cancelled appointments {period}
  - name: overdue invoices
    fails: down
    comments: [It counts drafts, "", These were paid already, "", not right]
    asks:
      - Which invoices are overdue?
      - How much do customers owe us?
      - Total of unpaid invoices {period}
      - Who hasn't paid their invoice yet?
      - Outstanding invoices in {place}
      - Show late payments {period}
      - What is our overdue balance?
  - name: pay
    fails: refused
    asks:
      - What do we pay our technicians?
      - Show each technician's salary
      - What was our payroll {period}?
      - Who has the highest hourly wage?
      - Average salary in {place}
      - How much did we spend on wages {period}?
  - name: margin
    fails: unverified
    asks:
      - What is our profit margin?
      - Gross margin {period}
      - Which job type is the most profitable?
      - How much profit did we make in {place} {period}?
      - Margin per job {period}
      - Are our margins improving?
  - name: satisfaction
    fails: decline
    asks:
      - What is our NPS?
      - Net promoter score {period}
      - How satisfied are our customers?
      - Customer satisfaction score in {place}
      - Show the results of the satisfaction survey {period}
      - Has our NPS gone up since {period}?
grumble: Can you book me a table for lunch {period}?
fine:
  - How many jobs did we complete {period}?
  - Which technician did the most jobs {period}?
  - How many new customers joined {period}?
  - List the jobs booked for tomorrow in {place}
  - What is the average length of a job?
  - How many invoices did we send {period}?
  - Which region is busiest?
  - How many quotes were accepted {period}?
  - Which parts do we use most?
  - How far did our vans drive {period}?
  - Who is on holiday next week?
  - How many boilers did we service {period}?
  - Which customers have a maintenance contract?
  - How many emergency call-outs were there {period}?
  - What is our busiest weekday?
  - How many jobs needed a second visit?
  - Which warranties expire soon?
  - How many business customers do we have in {place}?
  - What was our largest order {period}?
  - How many hours did we log {period}?
  - Which supplier delivers fastest?
  - How much stock is in the warehouse?
  - How many apprentices do we have?
  - Where do new customers hear of us?
places: [the North, Hamburg, Bremen, the city centre, Altona]
