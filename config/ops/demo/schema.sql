DROP SCHEMA IF EXISTS public CASCADE;
CREATE SCHEMA public;

CREATE TABLE agencies (id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE properties (
    id int PRIMARY KEY,
    agency_id int NOT NULL REFERENCES agencies,
    name text NOT NULL,
    city text NOT NULL,
    door_code text
);
CREATE TABLE units (
    id int PRIMARY KEY,
    property_id int NOT NULL REFERENCES properties,
    bedrooms int NOT NULL,
    monthly_rent numeric(8, 2) NOT NULL
);
CREATE TABLE tenancies (
    id int PRIMARY KEY,
    unit_id int NOT NULL REFERENCES units,
    starts_on date NOT NULL,
    ends_on date NOT NULL,
    monthly_rent numeric(8, 2) NOT NULL
);
CREATE TABLE leads (
    id int PRIMARY KEY,
    agency_id int NOT NULL REFERENCES agencies,
    property_id int NOT NULL REFERENCES properties,
    name text NOT NULL,
    email text NOT NULL,
    national_id text,
    channel text NOT NULL,
    status text NOT NULL,
    budget numeric(8, 2),
    created_at timestamptz NOT NULL
);
CREATE TABLE viewings (
    id int PRIMARY KEY,
    lead_id int NOT NULL REFERENCES leads,
    unit_id int NOT NULL REFERENCES units,
    scheduled_at timestamptz NOT NULL,
    outcome text NOT NULL
);
CREATE TABLE repairs (
    id int PRIMARY KEY,
    unit_id int NOT NULL REFERENCES units,
    category text NOT NULL,
    opened_at timestamptz NOT NULL,
    closed_at timestamptz,
    cost numeric(8, 2)
);
CREATE INDEX ON leads (agency_id, created_at);
CREATE INDEX ON tenancies (unit_id);

COMMENT ON TABLE properties IS 'Buildings';
COMMENT ON TABLE units IS 'Flats. One is vacant when no tenancy covers the day';
COMMENT ON TABLE leads IS 'Enquiries from people who want to rent';
COMMENT ON TABLE repairs IS 'Maintenance jobs; open while closed_at is null';
COMMENT ON COLUMN units.bedrooms IS '0 is a studio';
COMMENT ON COLUMN units.monthly_rent IS 'asking rent';
COMMENT ON COLUMN leads.channel IS 'portal, website, phone, referral or walk-in';
COMMENT ON COLUMN leads.status IS 'new, contacted, viewed, signed or lost';
COMMENT ON COLUMN viewings.outcome IS 'booked, attended or no_show';
COMMENT ON COLUMN repairs.category IS 'plumbing, heating, electrical, appliance, locks or damp';
