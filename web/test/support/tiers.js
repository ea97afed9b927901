/** The options of a test that only `scripts/test all` runs. */
export const TIER_2 = { skip: process.env.GPROF_TEST_TIER !== "2" && "run scripts/test all" };
