"""The numbers behind a page. Every estimate and every test is the result of a public verb."""
