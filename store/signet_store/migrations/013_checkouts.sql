-- The repository that was last seen in each folder, so that another one there is noticed.
CREATE TABLE checkouts (
    folder VARCHAR PRIMARY KEY,
    remote VARCHAR NOT NULL,
    made_at BIGINT NOT NULL,
    has_commits BOOLEAN NOT NULL,
    first_commits VARCHAR NOT NULL
);

-- Projects that `project split` separated. Only `project merge` joins them again.
CREATE TABLE project_splits (project VARCHAR NOT NULL, part VARCHAR NOT NULL);
