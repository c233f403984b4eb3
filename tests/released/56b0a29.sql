BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE checkpoints (
	number INTEGER NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	run VARCHAR(64) NOT NULL, 
	record JSON NOT NULL, 
	score DOUBLE, 
	promoted BOOLEAN NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (name)
);
INSERT INTO "checkpoints" VALUES(1,'demo-0','demo','{"path": "runs/demo/0", "adapter": false, "tactic_tokens": 512, "parent": null, "data": ["runs/demo/0.jsonl"], "settings": {"seed": 0, "model": {"base": null, "shape": {"hidden": 128, "layers": 2, "heads": 4, "vocabulary": 1000}, "lora_rank": null, "pair_tokens": 128, "tactic_tokens": 24, "torchrun": []}, "corpus": {"root": null, "environment": null, "cold_start": ["Init.Data.Bool", "Init.Data.Option.Lemmas", "Init.Data.Sum.Basic", "Init.Data.Int.OfNat"], "practice": ["Init.Data.Option.Basic", "Init.Data.Prod", "Init.Data.List.OfFn", "Init.Data.Fin.Bitwise"], "held_out": ["Init.Data.Option.List", "Init.Data.Option.Array"], "exclude": [], "traces": [], "held_out_theorems": 16, "context_chars": 6000}, "rounds": {"count": 2, "problems": 40, "replay": 300, "tails": {"low": 0.1, "high": 0.1}, "compare_unfiltered": []}, "reset": {"patience": 1, "gain": 1.0, "tails": {"low": 0.2, "high": 0.2}}, "rollouts": {"passes": 1, "width": 8, "expansions": 6, "temperature": 1.3, "alpha": 2.0, "seconds": 600.0}, "evaluation": {"passes": 1, "width": 8, "expansions": 6, "temperature": 1.3, "alpha": 2.0, "seconds": 600.0}, "teacher": null, "easy": {"passes": 1, "width": 1, "expansions": 1, "temperature": 0.0, "alpha": 2.0, "seconds": 600.0}, "cold_start": {"epochs": 8.0, "learning_rate": 0.003, "final_learning_rate": 0.0001, "batch": 16, "device_batch": 16, "beta": 10.0}, "tuning": {"epochs": 1.0, "learning_rate": 0.0003, "final_learning_rate": 3e-05, "batch": 16, "device_batch": 16, "beta": 10.0}, "retraining": {"epochs": 8.0, "learning_rate": 0.003, "final_learning_rate": 0.0001, "batch": 16, "device_batch": 16, "beta": 10.0}, "dpo": {"epochs": 1.0, "learning_rate": 5e-06, "final_learning_rate": 5e-07, "batch": 4, "device_batch": 4, "beta": 10.0}}}',0.5,1);
CREATE TABLE events (
	job_id VARCHAR(32) NOT NULL, 
	number INTEGER NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (job_id, number), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES('63af586e422c4f76a4fe5db35d88c6d7',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('63af586e422c4f76a4fe5db35d88c6d7',2,'status','{"status": "running"}');
INSERT INTO "events" VALUES('63af586e422c4f76a4fe5db35d88c6d7',3,'usage','{"seconds": 0.089, "load_seconds": 0.025, "check_seconds": 0.058, "passes": 2, "expansions": 4, "tactics": 10, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.00773, "file": 0.01566, "outlines": 0.01604, "replay": 0.01864, "tactics": 0.01959, "testing": 0.00124, "check": 0.05505}}');
INSERT INTO "events" VALUES('63af586e422c4f76a4fe5db35d88c6d7',4,'hole','{"index": 0, "name": "t", "line": 1, "column": 45, "end_line": 1, "end_column": 50, "goal": "p q : Prop\n\u22a2 p \u2227 q \u2192 q \u2227 p", "status": "proved", "reason": null, "proof": "intro h\nexact \u27e8h.2, h.1\u27e9", "axioms": [], "rests_on": [], "open_goals": [], "plan": [{"statement": "have same : p \u2192 p", "planner": "user", "status": "proven", "reason": null, "proof": "intro h\nexact h", "used": false}], "partial_proof": null, "counterexample": null, "refutation": null, "repair": null}');
INSERT INTO "events" VALUES('63af586e422c4f76a4fe5db35d88c6d7',5,'status','{"status": "proved"}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',2,'status','{"status": "running"}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',3,'usage','{"seconds": 0, "load_seconds": 0.085, "check_seconds": 0, "passes": 1, "expansions": 1, "tactics": 9, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.01479, "file": 0.06944, "outlines": 0.00312, "replay": 0.04057, "tactics": 0.03162, "lemmas": 0.0512}}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',4,'hole','{"index": 0, "name": "wrong", "line": 1, "column": 32, "end_line": 1, "end_column": 37, "goal": "\u22a2 2 + 2 = 5", "status": "searching", "reason": null, "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null, "repair": null}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',5,'hole','{"index": 1, "name": "n", "line": 2, "column": 15, "end_line": 2, "end_column": 20, "goal": "\u22a2 Nat", "status": "skipped", "reason": "The `sorry` on line 2 stands for data; filling it would choose what the file means.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null, "repair": null}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',6,'usage','{"seconds": 0, "load_seconds": 0.085, "check_seconds": 0, "passes": 1, "expansions": 1, "tactics": 12, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.01719, "file": 0.09139, "outlines": 0.00312, "replay": 0.04104, "tactics": 0.32186, "lemmas": 0.0512, "testing": 0.02369}}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',7,'hole','{"index": 0, "name": "wrong", "line": 1, "column": 32, "end_line": 1, "end_column": 37, "goal": "\u22a2 2 + 2 = 5", "status": "not_proved", "reason": "This goal is false: The statement is false as it stands.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": "The statement is false as it stands.", "refutation": null, "repair": null}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',8,'usage','{"seconds": 0.991, "load_seconds": 0.085, "check_seconds": 0, "passes": 1, "expansions": 1, "tactics": 12, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.01719, "file": 0.09139, "outlines": 0.00312, "replay": 0.04104, "tactics": 0.32186, "lemmas": 0.0512, "testing": 0.02369, "check": 0.09329}}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',9,'hole','{"index": 0, "name": "wrong", "line": 1, "column": 32, "end_line": 1, "end_column": 37, "goal": "\u22a2 2 + 2 = 5", "status": "refuted", "reason": "Counterexample: The statement is false as it stands.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": "The statement is false as it stands.", "refutation": "intro claim\nexact absurd (@claim) (by decide)", "repair": null}');
INSERT INTO "events" VALUES('5476a49dc9f346ac8752b424fd067de1',10,'status','{"status": "not_proved"}');
INSERT INTO "events" VALUES('8e4d601dd1e74001936f453fbec94907',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('8e4d601dd1e74001936f453fbec94907',2,'status','{"status": "running"}');
INSERT INTO "events" VALUES('8e4d601dd1e74001936f453fbec94907',3,'usage','{"seconds": 0, "load_seconds": 0.036, "check_seconds": 0, "passes": 0, "expansions": 0, "tactics": 0, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.00535, "file": 0.02941}}');
INSERT INTO "events" VALUES('8e4d601dd1e74001936f453fbec94907',4,'status','{"status": "invalid"}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',2,'status','{"status": "running"}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',3,'usage','{"seconds": 0, "load_seconds": 0, "check_seconds": 0, "passes": 0, "expansions": 0, "tactics": 0, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.00684, "file": 0.01924}}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',4,'usage','{"seconds": 0, "load_seconds": 0.701, "check_seconds": 0, "passes": 0, "expansions": 0, "tactics": 34, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.0093, "file": 0.04131, "check": 0.01968, "tactics": 0.18183, "outlines": 0.00322, "replay": 0.02236, "lemmas": 0.05341, "testing": 0.01403}}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',5,'hole','{"index": 0, "name": "mended", "line": 1, "column": 40, "end_line": 2, "end_column": 5, "goal": "a : Nat\n\u22a2 a < a + 1", "status": "searching", "reason": null, "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null, "repair": {"original": "by\n  rfl", "error": "Tactic `rfl` failed: The left-hand side\n  a\nis not definitionally equal to the right-hand side\n  a + 1\n\na : Nat\n\u22a2 a < a + 1", "replacement": null}}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',6,'usage','{"seconds": 0.476, "load_seconds": 0.701, "check_seconds": 0, "passes": 1, "expansions": 1, "tactics": 59, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.80457, "file": 0.06605, "check": 0.042, "tactics": 0.34445, "outlines": 0.00386, "replay": 0.02923, "lemmas": 0.05341, "testing": 0.01403}}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',7,'hole','{"index": 0, "name": "mended", "line": 1, "column": 40, "end_line": 2, "end_column": 5, "goal": "a : Nat\n\u22a2 a < a + 1", "status": "found", "reason": null, "proof": "omega", "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null, "repair": {"original": "by\n  rfl", "error": "Tactic `rfl` failed: The left-hand side\n  a\nis not definitionally equal to the right-hand side\n  a + 1\n\na : Nat\n\u22a2 a < a + 1", "replacement": "by\n  omega"}}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',8,'usage','{"seconds": 0.476, "load_seconds": 0.701, "check_seconds": 0.53, "passes": 1, "expansions": 1, "tactics": 59, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.80457, "file": 0.06605, "check": 0.24667, "tactics": 0.34445, "outlines": 0.00386, "replay": 0.02923, "lemmas": 0.05341, "testing": 0.01403}}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',9,'hole','{"index": 0, "name": "mended", "line": 1, "column": 40, "end_line": 2, "end_column": 5, "goal": "a : Nat\n\u22a2 a < a + 1", "status": "proved", "reason": null, "proof": "omega", "axioms": ["Quot.sound", "propext"], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null, "repair": {"original": "by\n  rfl", "error": "Tactic `rfl` failed: The left-hand side\n  a\nis not definitionally equal to the right-hand side\n  a + 1\n\na : Nat\n\u22a2 a < a + 1", "replacement": "by\n  omega"}}');
INSERT INTO "events" VALUES('69eb511f4bd24b9e87741851daba2e5c',10,'status','{"status": "proved"}');
INSERT INTO "events" VALUES('c0bd40f03244417f969e10e39b7843ca',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('c0bd40f03244417f969e10e39b7843ca',2,'status','{"status": "cancelled"}');
INSERT INTO "events" VALUES('37925478d8b7439ca32fbccb473cf1d0',1,'status','{"status": "queued"}');
CREATE TABLE jobs (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id VARCHAR(32) NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	created_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	attempt INTEGER NOT NULL, 
	lapses INTEGER NOT NULL, 
	lease_until DOUBLE, 
	cancel_requested BOOLEAN NOT NULL, 
	tree_requested BOOLEAN NOT NULL, 
	owner VARCHAR(64) NOT NULL, 
	idempotency VARCHAR(64), 
	low_priority BOOLEAN NOT NULL, 
	turn INTEGER NOT NULL, 
	seconds DOUBLE NOT NULL, 
	last_event INTEGER NOT NULL, 
	name TEXT, 
	report JSON NOT NULL, 
	request JSON NOT NULL, stop_requested BOOLEAN, 
	UNIQUE (id), 
	UNIQUE (idempotency)
);
INSERT INTO "jobs" VALUES(1,'63af586e422c4f76a4fe5db35d88c6d7','proved',1798698642.092,1.79869864235898709297e+09,1,0,NULL,0,0,'',NULL,0,0,0.089,5,'t','{"detail": null, "result": "theorem t (p q : Prop) : p \u2227 q \u2192 q \u2227 p := by\n  intro h\n  exact \u27e8h.2, h.1\u27e9\n", "result_with_sorries": null, "holes": [{"name": "t", "line": 1, "column": 45, "end_line": 1, "end_column": 50, "goal": "p q : Prop\n\u22a2 p \u2227 q \u2192 q \u2227 p", "status": "proved", "reason": null, "proof": "intro h\nexact \u27e8h.2, h.1\u27e9", "axioms": [], "rests_on": [], "open_goals": [], "plan": [{"statement": "have same : p \u2192 p", "planner": "user", "status": "proven", "reason": null, "proof": "intro h\nexact h", "used": false}], "partial_proof": null, "counterexample": null, "refutation": null, "repair": null}], "diagnostics": [], "warnings": [], "usage": {"seconds": 0.089, "load_seconds": 0.025, "check_seconds": 0.058, "passes": 2, "expansions": 4, "tactics": 10, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.00773, "file": 0.01566, "outlines": 0.01604, "replay": 0.01864, "tactics": 0.01959, "testing": 0.00124, "check": 0.05505}}, "setup": {"lean": "4.33.0", "check": "kernel", "policy": "builtin", "planners": [], "budget": {"seconds": 200.0, "hole_seconds": null, "seconds_each": null, "passes": null, "step_seconds": null, "expansions": 600}, "search": {"width": 96, "temperature": 0.1, "alpha": 0.3, "agents": 1, "workers": 1, "seed": 0, "checkpoint": null, "reuse": true, "neighbours": true, "scores": "auto"}}}','{"source": "theorem t (p q : Prop) : p \u2227 q \u2192 q \u2227 p := by sorry\n", "budget": {"seconds": 200.0}, "search": {"agents": 1}, "planner": "off", "plan": ["have same : p \u2192 p"]}',NULL);
INSERT INTO "jobs" VALUES(2,'5476a49dc9f346ac8752b424fd067de1','not_proved',1.79869864239998459819e+09,1.79869864353999042508e+09,1,0,NULL,0,0,'',NULL,0,0,0.991,10,'wrong','{"detail": null, "result": "theorem wrong : 2 + 2 = 5 := by sorry\ndef n : Nat := sorry\n", "result_with_sorries": null, "holes": [{"name": "wrong", "line": 1, "column": 32, "end_line": 1, "end_column": 37, "goal": "\u22a2 2 + 2 = 5", "status": "refuted", "reason": "Counterexample: The statement is false as it stands.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": "The statement is false as it stands.", "refutation": "intro claim\nexact absurd (@claim) (by decide)", "repair": null}, {"name": "n", "line": 2, "column": 15, "end_line": 2, "end_column": 20, "goal": "\u22a2 Nat", "status": "skipped", "reason": "The `sorry` on line 2 stands for data; filling it would choose what the file means.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null, "repair": null}], "diagnostics": [], "warnings": [], "usage": {"seconds": 0.991, "load_seconds": 0.085, "check_seconds": 0.0, "passes": 1, "expansions": 1, "tactics": 12, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.01719, "file": 0.09139, "outlines": 0.00312, "replay": 0.04104, "tactics": 0.32186, "lemmas": 0.0512, "testing": 0.02369, "check": 0.09329}}, "setup": {"lean": "4.33.0", "check": "kernel", "policy": "builtin", "planners": [], "budget": {"seconds": 200.0, "hole_seconds": null, "seconds_each": null, "passes": 1, "step_seconds": null, "expansions": 1}, "search": {"width": 96, "temperature": 0.1, "alpha": 0.3, "agents": 2, "workers": 1, "seed": 0, "checkpoint": null, "reuse": true, "neighbours": true, "scores": "auto"}}}','{"source": "theorem wrong : 2 + 2 = 5 := by sorry\ndef n : Nat := sorry\n", "budget": {"seconds": 200.0, "passes": 1, "expansions": 1}, "planner": "off"}',NULL);
INSERT INTO "jobs" VALUES(3,'8e4d601dd1e74001936f453fbec94907','invalid',1.79869864357599925988e+09,1.79869864373001146318e+09,1,0,NULL,0,0,'',NULL,0,0,0.0,4,NULL,'{"detail": "Lean rejects the input: line 2: unexpected end of input; expected '')'', ''_'' or identifier", "result": null, "result_with_sorries": null, "holes": [], "diagnostics": [{"line": 2, "column": 0, "severity": "error", "message": "unexpected end of input; expected '')'', ''_'' or identifier", "end_line": null, "end_column": null}], "warnings": ["To have broken proofs mended, set `repair` (--repair on the command line)."], "usage": {"seconds": 0.0, "load_seconds": 0.036, "check_seconds": 0.0, "passes": 0, "expansions": 0, "tactics": 0, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.00535, "file": 0.02941}}, "setup": {"lean": "4.33.0", "check": "kernel", "policy": "builtin", "planners": ["builtin"], "budget": {"seconds": 200.0, "hole_seconds": null, "seconds_each": null, "passes": null, "step_seconds": null, "expansions": 600}, "search": {"width": 96, "temperature": 0.1, "alpha": 0.3, "agents": 2, "workers": 1, "seed": 0, "checkpoint": null, "reuse": true, "neighbours": true, "scores": "auto"}}}','{"source": "theorem bad : nothing := by exact (\n", "budget": {"seconds": 200.0}}',NULL);
INSERT INTO "jobs" VALUES(4,'69eb511f4bd24b9e87741851daba2e5c','proved',1.79869864376400852203e+09,1.79869864553100776679e+09,1,0,NULL,0,0,'',NULL,0,0,0.476,10,'mended','{"detail": null, "result": "theorem mended (a : Nat) : a < a + 1 := by\n  omega\n", "result_with_sorries": null, "holes": [{"name": "mended", "line": 1, "column": 40, "end_line": 2, "end_column": 5, "goal": "a : Nat\n\u22a2 a < a + 1", "status": "proved", "reason": null, "proof": "omega", "axioms": ["Quot.sound", "propext"], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null, "repair": {"original": "by\n  rfl", "error": "Tactic `rfl` failed: The left-hand side\n  a\nis not definitionally equal to the right-hand side\n  a + 1\n\na : Nat\n\u22a2 a < a + 1", "replacement": "by\n  omega"}}], "diagnostics": [{"line": 2, "column": 2, "severity": "error", "message": "Tactic `rfl` failed: The left-hand side\n  a\nis not definitionally equal to the right-hand side\n  a + 1\n\na : Nat\n\u22a2 a < a + 1", "end_line": 2, "end_column": 5}], "warnings": [], "usage": {"seconds": 0.476, "load_seconds": 0.701, "check_seconds": 0.53, "passes": 1, "expansions": 1, "tactics": 59, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {"imports": 0.80457, "file": 0.06605, "check": 0.24667, "tactics": 0.34445, "outlines": 0.00386, "replay": 0.02923, "lemmas": 0.05341, "testing": 0.01403}}, "setup": {"lean": "4.33.0", "check": "kernel", "policy": "builtin", "planners": [], "budget": {"seconds": 200.0, "hole_seconds": null, "seconds_each": null, "passes": null, "step_seconds": null, "expansions": 600}, "search": {"width": 96, "temperature": 0.1, "alpha": 0.3, "agents": 1, "workers": 1, "seed": 0, "checkpoint": null, "reuse": true, "neighbours": false, "scores": "off"}}}','{"source": "theorem mended (a : Nat) : a < a + 1 := by\n  rfl\n", "allow_axioms": ["native"], "repair": true, "budget": {"seconds": 200.0}, "search": {"agents": 1, "neighbours": false, "scores": "off"}, "planner": "off"}',NULL);
INSERT INTO "jobs" VALUES(5,'c0bd40f03244417f969e10e39b7843ca','cancelled',1.7986986471569895744e+09,1.79869864718700361253e+09,0,0,NULL,0,0,'',NULL,1,0,0.0,2,NULL,'{"detail": null, "result": null, "result_with_sorries": null, "holes": [], "diagnostics": [], "warnings": [], "usage": {"seconds": 0.0, "load_seconds": 0.0, "check_seconds": 0.0, "passes": 0, "expansions": 0, "tactics": 0, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0, "lean_seconds": {}}, "setup": null}','{"source": "example : True := sorry", "priority": "low"}',1);
INSERT INTO "jobs" VALUES(6,'37925478d8b7439ca32fbccb473cf1d0','queued',1798698647.19501,NULL,0,0,NULL,0,1,'','d6fab4a5ef92b89df453ce26b9c7d8d28b71e9b87fc6f58f0e6e2392c947451c',0,0,60.0,1,NULL,'{}','{"source": "example : 1 < 2 := sorry", "search": {"seed": 3}}',NULL);
CREATE TABLE proofs (
	source_key VARCHAR(64) NOT NULL, 
	hole INTEGER NOT NULL, 
	proof TEXT NOT NULL, 
	PRIMARY KEY (source_key, hole)
);
INSERT INTO "proofs" VALUES('f8d97537ccdc4468f3af40b364f0e0b4501cd3b1da99bc05d035d1dbc3aa0950',0,'intro h
exact ⟨h.2, h.1⟩');
INSERT INTO "proofs" VALUES('37e39dc84569604e925db7413c79b2e06ea05bf46cdba900ecdc756868ef0e80',0,'omega');
CREATE TABLE runs (
	name VARCHAR(64) NOT NULL, 
	recipe JSON NOT NULL, 
	attempt INTEGER NOT NULL, 
	lease_until DOUBLE NOT NULL, 
	outcome TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "runs" VALUES('demo','{"seed": 0, "model": {"base": null, "shape": {"hidden": 128, "layers": 2, "heads": 4, "vocabulary": 1000}, "lora_rank": null, "pair_tokens": 128, "tactic_tokens": 24, "torchrun": []}, "corpus": {"root": null, "environment": null, "cold_start": ["Init.Data.Bool", "Init.Data.Option.Lemmas", "Init.Data.Sum.Basic", "Init.Data.Int.OfNat"], "practice": ["Init.Data.Option.Basic", "Init.Data.Prod", "Init.Data.List.OfFn", "Init.Data.Fin.Bitwise"], "held_out": ["Init.Data.Option.List", "Init.Data.Option.Array"], "exclude": [], "traces": [], "held_out_theorems": 16, "context_chars": 6000}, "rounds": {"count": 2, "problems": 40, "replay": 300, "tails": {"low": 0.1, "high": 0.1}, "compare_unfiltered": []}, "reset": {"patience": 1, "gain": 1.0, "tails": {"low": 0.2, "high": 0.2}}, "rollouts": {"passes": 1, "width": 8, "expansions": 6, "temperature": 1.3, "alpha": 2.0, "seconds": 600.0}, "evaluation": {"passes": 1, "width": 8, "expansions": 6, "temperature": 1.3, "alpha": 2.0, "seconds": 600.0}, "teacher": null, "easy": {"passes": 1, "width": 1, "expansions": 1, "temperature": 0.0, "alpha": 2.0, "seconds": 600.0}, "cold_start": {"epochs": 8.0, "learning_rate": 0.003, "final_learning_rate": 0.0001, "batch": 16, "device_batch": 16, "beta": 10.0}, "tuning": {"epochs": 1.0, "learning_rate": 0.0003, "final_learning_rate": 3e-05, "batch": 16, "device_batch": 16, "beta": 10.0}, "retraining": {"epochs": 8.0, "learning_rate": 0.003, "final_learning_rate": 0.0001, "batch": 16, "device_batch": 16, "beta": 10.0}, "dpo": {"epochs": 1.0, "learning_rate": 5e-06, "final_learning_rate": 5e-07, "batch": 4, "device_batch": 4, "beta": 10.0}}',0,0.0,NULL);
CREATE TABLE snapshots (
	job_id VARCHAR(32) NOT NULL, 
	tree TEXT NOT NULL, 
	PRIMARY KEY (job_id), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
CREATE TABLE states (
	job_id VARCHAR(32) NOT NULL, 
	id INTEGER NOT NULL, 
	hole INTEGER NOT NULL, 
	goal TEXT NOT NULL, 
	PRIMARY KEY (job_id, id), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "states" VALUES('63af586e422c4f76a4fe5db35d88c6d7',0,0,'p q : Prop
⊢ p ∧ q → q ∧ p');
INSERT INTO "states" VALUES('63af586e422c4f76a4fe5db35d88c6d7',1,0,'p q : Prop
same : p → p
⊢ p ∧ q → q ∧ p');
INSERT INTO "states" VALUES('63af586e422c4f76a4fe5db35d88c6d7',2,0,'p q : Prop
⊢ p → p');
INSERT INTO "states" VALUES('63af586e422c4f76a4fe5db35d88c6d7',3,0,'p q : Prop
h : p
⊢ p');
INSERT INTO "states" VALUES('63af586e422c4f76a4fe5db35d88c6d7',4,0,'p q : Prop
same : p → p
h : p ∧ q
⊢ q ∧ p');
INSERT INTO "states" VALUES('5476a49dc9f346ac8752b424fd067de1',0,0,'⊢ 2 + 2 = 5');
INSERT INTO "states" VALUES('5476a49dc9f346ac8752b424fd067de1',1,0,'⊢ False');
INSERT INTO "states" VALUES('5476a49dc9f346ac8752b424fd067de1',2,1,'⊢ Nat');
INSERT INTO "states" VALUES('69eb511f4bd24b9e87741851daba2e5c',0,0,'a : Nat
⊢ a < a + 1');
CREATE TABLE steps (
	job_id VARCHAR(32) NOT NULL, 
	state INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	tactic TEXT NOT NULL, 
	score DOUBLE, 
	policy TEXT NOT NULL, 
	outcome VARCHAR(16) NOT NULL, 
	children JSON NOT NULL, 
	in_proof BOOLEAN NOT NULL, rule TEXT, seconds DOUBLE, 
	PRIMARY KEY (job_id, state, number), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',0,0,'have same : p → p := ?_',NULL,'user','open','[1, 2]',1,NULL,0.004067);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',1,0,'decide',-5.35087473038497463129e-02,'builtin','error','[]',0,'decide',0.000384);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',1,1,'contradiction',-9.77758760841789253959e-02,'builtin','error','[]',0,'contradiction',0.00025);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',1,2,'intro h',-1.23621137882366963212e-01,'builtin','open','[4]',1,'intro',0.002871);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',2,0,'decide',-5.35087473038497463129e-02,'builtin','error','[]',0,'decide',0.00039);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',2,1,'intro h',-1.29827717996511743381e-01,'builtin','open','[3]',1,'intro',0.000682);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',2,2,'chain?',-1.3295013182863571477e-01,'builtin','error','[]',0,'chain',0.001481);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',3,0,'exact h',0.0,'builtin','closed','[]',1,'assumption',0.000522);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',4,0,'decide',-4.84599990876945635465e-02,'builtin','error','[]',0,'decide',0.000369);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',4,1,'contradiction',-9.64157772740592555749e-02,'builtin','error','[]',0,'contradiction',0.000244);
INSERT INTO "steps" VALUES('63af586e422c4f76a4fe5db35d88c6d7',4,2,'exact ⟨h.2, h.1⟩',-1.17618048236855371468e-01,'builtin','closed','[]',1,'chain',0.009182);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,0,'rfl',-0.0214034989215399,'builtin','error','[]',0,'rfl',0.002119);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,1,'decide',-4.97438712347078246245e-02,'builtin','error','[]',0,'decide',0.001823);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,2,'omega',-7.822070086734313199e-02,'builtin','error','[]',0,'omega',0.005632);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,3,'simp',-2.59655435993023486762e-01,'builtin','open','[1]',0,'simp',0.003931);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,4,'chain?',-7.70134366878692855351e-01,'builtin','error','[]',0,'chain',0.00135);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,5,'grind',-0.890877308098285,'builtin','error','[]',0,'grind',0.015192);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,6,'decide +kernel',-1.54615018696506956175e+00,'builtin','error','[]',0,'decide_kernel',0.009369);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,7,'ac_rfl',-2.21583553047726189433e+00,'builtin','error','[]',0,'ac_rfl',0.003262);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,8,'congr 1',-2.45337919333534903998e+00,'builtin','open','[0]',0,'congr',0.013652);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,9,'simp [Nat.add_one_inj]',-1.3164598295733136446e+00,'builtin','open','[1]',0,'simp_one_lemma',0.010753);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,10,'simp [Nat.Simproc.add_eq_le]',-1.56990632394322027209e+00,'builtin','open','[1]',0,'simp_one_lemma',0.00767);
INSERT INTO "steps" VALUES('5476a49dc9f346ac8752b424fd067de1',0,11,'simp [Nat.add_one_inj, Nat.Simproc.add_eq_le, Nat.add_succ, Nat.succ_add, Nat.succ_add_eq_add_succ]',-1.6404549980618372551e+00,'builtin','timeout','[]',0,'simp_rewriting_lemmas',0.265717);
INSERT INTO "steps" VALUES('69eb511f4bd24b9e87741851daba2e5c',0,0,'rfl',0.0,'repair','error','[]',0,NULL,0.002289);
INSERT INTO "steps" VALUES('69eb511f4bd24b9e87741851daba2e5c',0,1,'omega',NULL,'repair','closed','[]',0,NULL,NULL);
CREATE INDEX jobs_by_status ON jobs (status, number);
CREATE INDEX jobs_by_owner ON jobs (owner, number);
CREATE INDEX jobs_by_owner_and_status ON jobs (owner, status, number);
CREATE INDEX jobs_by_owner_and_age ON jobs (owner, created_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',6);
COMMIT;
