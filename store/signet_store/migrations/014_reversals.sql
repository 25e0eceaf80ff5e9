-- Rows that take back what an earlier row said. It is derived from the evidence, and holds no text.
CREATE TABLE reversals (
    newer INTEGER NOT NULL,
    -- NULL marks a row that is worded as a reversal, in case what it reverses arrives later.
    older INTEGER,
    -- How much of the older row's text is taken back.
    share FLOAT NOT NULL
);
