-- Pawprint: practice management for vets, as Laravel's migrations would leave it.
CREATE TABLE migrations (id serial PRIMARY KEY, migration varchar(255) NOT NULL, batch int NOT NULL);
CREATE TABLE users (
    id bigserial PRIMARY KEY, name varchar(255) NOT NULL, email varchar(255) NOT NULL UNIQUE,
    email_verified_at timestamp(0), password varchar(255) NOT NULL, two_factor_recovery_codes text,
    remember_token varchar(100), current_clinic_id bigint, ical_feed varchar(64), support_remarks text,
    created_at timestamp(0), updated_at timestamp(0)
);
CREATE TABLE password_reset_tokens (email varchar(255) PRIMARY KEY, token varchar(255) NOT NULL, created_at timestamp(0));
CREATE TABLE sessions (
    id varchar(255) PRIMARY KEY, user_id bigint, ip_address varchar(45), payload text NOT NULL, last_activity int NOT NULL
);
CREATE TABLE personal_access_tokens (
    id bigserial PRIMARY KEY, tokenable_type varchar(255) NOT NULL, tokenable_id bigint NOT NULL,
    name varchar(255) NOT NULL, token varchar(64) NOT NULL UNIQUE, abilities text, created_at timestamp(0)
);
CREATE TABLE failed_jobs (
    id bigserial PRIMARY KEY, uuid varchar(255) NOT NULL UNIQUE, connection text NOT NULL, queue text NOT NULL,
    payload text NOT NULL, exception text NOT NULL, failed_at timestamp(0) NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE cache (key varchar(255) PRIMARY KEY, value text NOT NULL, expiration int NOT NULL);
CREATE TABLE clinics (
    id bigserial PRIMARY KEY, user_id bigint NOT NULL REFERENCES users, name varchar(255) NOT NULL,
    timezone varchar(64) NOT NULL, stripe_id varchar(255), referred_by_clinic_id bigint REFERENCES clinics,
    sales_memo text, churn_risk varchar(32), options json, trial_ends_at timestamp(0),
    created_at timestamp(0), updated_at timestamp(0)
);
CREATE TABLE clinic_user (
    id bigserial PRIMARY KEY, clinic_id bigint NOT NULL REFERENCES clinics, user_id bigint NOT NULL REFERENCES users,
    role varchar(255), job_title varchar(255), created_at timestamp(0), updated_at timestamp(0), UNIQUE (clinic_id, user_id)
);
CREATE TABLE clinic_onboardings (
    id bigserial PRIMARY KEY, clinic_id bigint NOT NULL UNIQUE REFERENCES clinics, step varchar(64) NOT NULL,
    rep_impression text, created_at timestamp(0), updated_at timestamp(0)
);
CREATE TABLE species (id bigserial PRIMARY KEY, name varchar(255) NOT NULL);
CREATE TABLE treatments (
    id bigserial PRIMARY KEY, clinic_id bigint REFERENCES clinics, name varchar(255) NOT NULL, price numeric(8, 2) NOT NULL,
    created_at timestamp(0), updated_at timestamp(0)
);
CREATE TABLE clients (
    id bigserial PRIMARY KEY, clinic_id bigint NOT NULL REFERENCES clinics, name varchar(255) NOT NULL,
    email varchar(255), portal_link varchar(255), created_at timestamp(0), updated_at timestamp(0), deleted_at timestamp(0)
);
CREATE TABLE pets (
    id bigserial PRIMARY KEY, client_id bigint NOT NULL REFERENCES clients, species_id bigint NOT NULL REFERENCES species,
    name varchar(255) NOT NULL, born_on date, created_at timestamp(0), updated_at timestamp(0), deleted_at timestamp(0)
);
CREATE TABLE appointments (
    id bigserial PRIMARY KEY, vet_id bigint NOT NULL REFERENCES users, pet_id bigint NOT NULL REFERENCES pets,
    reason varchar(255) NOT NULL, status smallint NOT NULL, starts_at timestamp(0) NOT NULL,
    created_at timestamp(0), updated_at timestamp(0)
);
CREATE TABLE appointment_treatment (
    treatment_id bigint NOT NULL REFERENCES treatments, appointment_id bigint NOT NULL REFERENCES appointments,
    dosage varchar(255), PRIMARY KEY (appointment_id, treatment_id)
);
CREATE TABLE invoices (
    id bigserial PRIMARY KEY, clinic_id bigint NOT NULL REFERENCES clinics, client_id bigint NOT NULL REFERENCES clients,
    number varchar(32) NOT NULL, memo varchar(255), total numeric(10, 2) NOT NULL, paid_at timestamp(0),
    created_at timestamp(0), updated_at timestamp(0), UNIQUE (clinic_id, number)
);
CREATE TABLE invoice_items (
    id bigserial PRIMARY KEY, invoice_id bigint NOT NULL, description varchar(255) NOT NULL, amount numeric(10, 2) NOT NULL
);
-- Each clinic numbers its invoices from 1, so a number alone tells no clinic.
CREATE TABLE dunning_letters (id bigserial PRIMARY KEY, invoice_number varchar(32) NOT NULL, body text NOT NULL);
CREATE TABLE comments (
    id bigserial PRIMARY KEY, user_id bigint NOT NULL REFERENCES users, commentable_type varchar(255) NOT NULL,
    commentable_id bigint NOT NULL, body text NOT NULL, created_at timestamp(0), updated_at timestamp(0)
);
CREATE TABLE saved_filters (id bigserial PRIMARY KEY, user_id bigint NOT NULL REFERENCES users, label varchar(255) NOT NULL);
CREATE TABLE lab_connections (
    id bigserial PRIMARY KEY, clinic_id bigint NOT NULL REFERENCES clinics, label varchar(255) NOT NULL,
    handshake varchar(255), dsn varchar(255), config jsonb, created_at timestamp(0), updated_at timestamp(0)
);
CREATE TABLE activity_log (
    id bigserial PRIMARY KEY, clinic_id bigint, description text NOT NULL, subject_type varchar(255), subject_id bigint,
    causer_type varchar(255), causer_id bigint, properties json, created_at timestamp(0), updated_at timestamp(0)
);
CREATE VIEW unpaid_invoices AS SELECT id, clinic_id, number, memo, total FROM invoices WHERE paid_at IS NULL;
CREATE VIEW client_directory AS SELECT id, clinic_id, name, portal_link AS link FROM clients;
CREATE VIEW clinic_benchmarks AS
    SELECT c.id AS clinic_id, sum(i.total) AS revenue, first_value(c.name) OVER (ORDER BY sum(i.total) DESC) AS leader
    FROM clinics c JOIN invoices i ON i.clinic_id = c.id GROUP BY c.id;
