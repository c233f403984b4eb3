BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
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
INSERT INTO "checkpoints" VALUES(1,'demo-0','demo','{"path": "runs/demo/0", "adapter": false, "tactic_tokens": 512, "parent": null, "data": ["runs/demo/0.jsonl"], "settings": {"epochs": 1}}',0.5,1);
CREATE TABLE events (
	job_id VARCHAR(32) NOT NULL, 
	number INTEGER NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (job_id, number), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',2,'status','{"status": "running"}');
INSERT INTO "events" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',3,'usage','{"seconds": 0.098, "load_seconds": 0.014, "check_seconds": 0, "passes": 2, "expansions": 2, "tactics": 8, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}');
INSERT INTO "events" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',4,'hole','{"index": 0, "name": "t", "line": 1, "column": 45, "end_line": 1, "end_column": 50, "goal": "p q : Prop\n\u22a2 p \u2227 q \u2192 q \u2227 p", "status": "found", "reason": null, "proof": "simp_all", "axioms": [], "rests_on": [], "open_goals": [], "plan": [{"statement": "have same : p \u2192 p", "planner": "user", "status": "proven", "reason": null, "proof": "simp", "used": false}], "partial_proof": null, "counterexample": null, "refutation": null}');
INSERT INTO "events" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',5,'usage','{"seconds": 0.098, "load_seconds": 0.014, "check_seconds": 0.578, "passes": 2, "expansions": 2, "tactics": 8, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}');
INSERT INTO "events" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',6,'hole','{"index": 0, "name": "t", "line": 1, "column": 45, "end_line": 1, "end_column": 50, "goal": "p q : Prop\n\u22a2 p \u2227 q \u2192 q \u2227 p", "status": "proved", "reason": null, "proof": "simp_all", "axioms": ["propext"], "rests_on": [], "open_goals": [], "plan": [{"statement": "have same : p \u2192 p", "planner": "user", "status": "proven", "reason": null, "proof": "simp", "used": false}], "partial_proof": null, "counterexample": null, "refutation": null}');
INSERT INTO "events" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',7,'status','{"status": "proved"}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',2,'status','{"status": "running"}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',3,'usage','{"seconds": 0, "load_seconds": 0.062, "check_seconds": 0, "passes": 1, "expansions": 1, "tactics": 6, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',4,'hole','{"index": 0, "name": "wrong", "line": 1, "column": 32, "end_line": 1, "end_column": 37, "goal": "\u22a2 2 + 2 = 5", "status": "searching", "reason": null, "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',5,'hole','{"index": 1, "name": "n", "line": 2, "column": 15, "end_line": 2, "end_column": 20, "goal": "\u22a2 Nat", "status": "skipped", "reason": "This `sorry` stands for data; filling it would choose what the file means.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',6,'usage','{"seconds": 1.137, "load_seconds": 0.062, "check_seconds": 0.0, "passes": 1, "expansions": 1, "tactics": 6, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',7,'hole','{"index": 0, "name": "wrong", "line": 1, "column": 32, "end_line": 1, "end_column": 37, "goal": "\u22a2 2 + 2 = 5", "status": "refuted", "reason": "Counterexample: The statement is false as it stands.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": "The statement is false as it stands.", "refutation": "intro claim\nexact absurd (@claim) (by decide)"}');
INSERT INTO "events" VALUES('1f83f78fd3a842b3a1463d886300c728',8,'status','{"status": "not_proved"}');
INSERT INTO "events" VALUES('6c03853faff0432b94ef790ea9c39d56',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('6c03853faff0432b94ef790ea9c39d56',2,'status','{"status": "running"}');
INSERT INTO "events" VALUES('6c03853faff0432b94ef790ea9c39d56',3,'usage','{"seconds": 0, "load_seconds": 0.044, "check_seconds": 0, "passes": 0, "expansions": 0, "tactics": 0, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}');
INSERT INTO "events" VALUES('6c03853faff0432b94ef790ea9c39d56',4,'status','{"status": "invalid"}');
INSERT INTO "events" VALUES('4fa0cc8816034f35988a2273f432cd79',1,'status','{"status": "queued"}');
INSERT INTO "events" VALUES('4fa0cc8816034f35988a2273f432cd79',2,'status','{"status": "cancelled"}');
INSERT INTO "events" VALUES('d896107fada54f45b26ff59734b3a286',1,'status','{"status": "queued"}');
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
	request JSON NOT NULL, 
	UNIQUE (id), 
	UNIQUE (idempotency)
);
INSERT INTO "jobs" VALUES(1,'be8346f067bc42a8ac5bcf5a82d6edfc','proved',1.79837276326400947569e+09,1.79837276397400355342e+09,1,0,NULL,0,0,'',NULL,0,0,0.098,7,'t','{"detail": null, "result": "theorem t (p q : Prop) : p \u2227 q \u2192 q \u2227 p := by simp_all\n", "holes": [{"name": "t", "line": 1, "column": 45, "end_line": 1, "end_column": 50, "goal": "p q : Prop\n\u22a2 p \u2227 q \u2192 q \u2227 p", "status": "proved", "reason": null, "proof": "simp_all", "axioms": ["propext"], "rests_on": [], "open_goals": [], "plan": [{"statement": "have same : p \u2192 p", "planner": "user", "status": "proven", "reason": null, "proof": "simp", "used": false}], "partial_proof": null, "counterexample": null, "refutation": null}], "diagnostics": [], "warnings": [], "usage": {"seconds": 0.098, "load_seconds": 0.014, "check_seconds": 0.578, "passes": 2, "expansions": 2, "tactics": 8, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}, "setup": {"lean": "4.33.0", "policy": "builtin", "planners": [], "budget": {"seconds": 200.0, "hole_seconds": null, "passes": null, "step_seconds": null, "expansions": 600}, "search": {"width": 64, "temperature": 0.1, "alpha": 0.3, "agents": 1, "workers": 1, "seed": 0, "checkpoint": null, "reuse": true}}}','{"source": "theorem t (p q : Prop) : p \u2227 q \u2192 q \u2227 p := by sorry\n", "budget": {"seconds": 200.0}, "search": {"agents": 1}, "planner": "off", "plan": ["have same : p \u2192 p"]}');
INSERT INTO "jobs" VALUES(2,'1f83f78fd3a842b3a1463d886300c728','not_proved',1.7983727639939994812e+09,1.79837276521398878098e+09,1,0,NULL,0,0,'',NULL,0,0,1.137,8,'wrong','{"detail": null, "result": "theorem wrong : 2 + 2 = 5 := by sorry\ndef n : Nat := sorry\n", "holes": [{"name": "wrong", "line": 1, "column": 32, "end_line": 1, "end_column": 37, "goal": "\u22a2 2 + 2 = 5", "status": "refuted", "reason": "Counterexample: The statement is false as it stands.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": "The statement is false as it stands.", "refutation": "intro claim\nexact absurd (@claim) (by decide)"}, {"name": "n", "line": 2, "column": 15, "end_line": 2, "end_column": 20, "goal": "\u22a2 Nat", "status": "skipped", "reason": "This `sorry` stands for data; filling it would choose what the file means.", "proof": null, "axioms": [], "rests_on": [], "open_goals": [], "plan": [], "partial_proof": null, "counterexample": null, "refutation": null}], "diagnostics": [], "warnings": [], "usage": {"seconds": 1.137, "load_seconds": 0.062, "check_seconds": 0.0, "passes": 1, "expansions": 1, "tactics": 6, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}, "setup": {"lean": "4.33.0", "policy": "builtin", "planners": [], "budget": {"seconds": 200.0, "hole_seconds": null, "passes": 1, "step_seconds": null, "expansions": 1}, "search": {"width": 64, "temperature": 0.1, "alpha": 0.3, "agents": 2, "workers": 1, "seed": 0, "checkpoint": null, "reuse": true}}}','{"source": "theorem wrong : 2 + 2 = 5 := by sorry\ndef n : Nat := sorry\n", "budget": {"seconds": 200.0, "passes": 1, "expansions": 1}, "planner": "off"}');
INSERT INTO "jobs" VALUES(3,'6c03853faff0432b94ef790ea9c39d56','invalid',1.79837276524001955986e+09,1.79837276530600190162e+09,1,0,NULL,0,0,'',NULL,0,0,0.0,4,NULL,'{"detail": "Lean rejects the input: line 2: unexpected end of input; expected '')'', ''_'' or identifier", "result": null, "holes": [], "diagnostics": [{"line": 2, "column": 0, "severity": "error", "message": "unexpected end of input; expected '')'', ''_'' or identifier"}], "warnings": [], "usage": {"seconds": 0.0, "load_seconds": 0.044, "check_seconds": 0.0, "passes": 0, "expansions": 0, "tactics": 0, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}, "setup": {"lean": "4.33.0", "policy": "builtin", "planners": ["builtin"], "budget": {"seconds": 200.0, "hole_seconds": null, "passes": null, "step_seconds": null, "expansions": 600}, "search": {"width": 64, "temperature": 0.1, "alpha": 0.3, "agents": 2, "workers": 1, "seed": 0, "checkpoint": null, "reuse": true}}}','{"source": "theorem bad : nothing := by exact (\n", "budget": {"seconds": 200.0}}');
INSERT INTO "jobs" VALUES(4,'4fa0cc8816034f35988a2273f432cd79','cancelled',1.79837276617499732976e+09,1.79837276618501544001e+09,0,0,NULL,1,0,'',NULL,1,0,0.0,2,NULL,'{"detail": null, "result": null, "holes": [], "diagnostics": [], "warnings": [], "usage": {"seconds": 0.0, "load_seconds": 0.0, "check_seconds": 0.0, "passes": 0, "expansions": 0, "tactics": 0, "model_calls": 0, "tokens": 0, "planner_calls": 0, "planner_tokens": 0, "cache_hits": 0}, "setup": null}','{"source": "example : True := sorry", "priority": "low"}');
INSERT INTO "jobs" VALUES(5,'d896107fada54f45b26ff59734b3a286','queued',1.7983727661949932575e+09,NULL,0,0,NULL,0,0,'','c0da09ca67b3deb81c4bea265d2f544fe2fb8782fca9496faaaaddfc2184cb73',0,0,60.0,1,NULL,'{}','{"source": "example : 1 < 2 := sorry", "search": {"seed": 3}}');
CREATE TABLE proofs (
	source_key VARCHAR(64) NOT NULL, 
	hole INTEGER NOT NULL, 
	proof TEXT NOT NULL, 
	PRIMARY KEY (source_key, hole)
);
INSERT INTO "proofs" VALUES('0e281accd2dac36e57fb9ac97b3aaf041f04485664792eb0fdaff9a8c7fe33e4',0,'simp_all');
CREATE TABLE runs (
	name VARCHAR(64) NOT NULL, 
	recipe JSON NOT NULL, 
	attempt INTEGER NOT NULL, 
	lease_until DOUBLE NOT NULL, 
	outcome TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "runs" VALUES('demo','{"seed": 0, "model": {"base": null, "shape": {"hidden": 128, "layers": 2, "heads": 4, "vocabulary": 1000}, "lora_rank": null, "pair_tokens": 128, "tactic_tokens": 24, "torchrun": []}, "corpus": {"root": null, "environment": null, "cold_start": ["Init.Data.Bool", "Init.Data.Option.Lemmas", "Init.Data.Sum.Basic", "Init.Data.Int.OfNat"], "practice": ["Init.Data.Option.Basic", "Init.Data.Prod", "Init.Data.List.OfFn", "Init.Data.Fin.Bitwise"], "held_out": ["Init.Data.Option.List", "Init.Data.Option.Array"], "exclude": [], "traces": [], "held_out_theorems": 16, "context_chars": 6000}, "rounds": {"count": 2, "problems": 40, "replay": 300, "tails": {"low": 0.1, "high": 0.1}, "compare_unfiltered": []}, "reset": {"patience": 1, "gain": 1.0, "tails": {"low": 0.2, "high": 0.2}}, "rollouts": {"passes": 1, "width": 8, "expansions": 6, "temperature": 1.3, "alpha": 2.0, "seconds": 600.0}, "evaluation": {"passes": 1, "width": 8, "expansions": 6, "temperature": 1.3, "alpha": 2.0, "seconds": 600.0}, "easy": {"passes": 1, "width": 1, "expansions": 1, "temperature": 0.0, "alpha": 2.0, "seconds": 600.0}, "cold_start": {"epochs": 8.0, "learning_rate": 0.003, "final_learning_rate": 0.0001, "batch": 16, "device_batch": 16, "beta": 10.0}, "tuning": {"epochs": 1.0, "learning_rate": 0.0003, "final_learning_rate": 3e-05, "batch": 16, "device_batch": 16, "beta": 10.0}, "retraining": {"epochs": 8.0, "learning_rate": 0.003, "final_learning_rate": 0.0001, "batch": 16, "device_batch": 16, "beta": 10.0}, "dpo": {"epochs": 1.0, "learning_rate": 5e-06, "final_learning_rate": 5e-07, "batch": 4, "device_batch": 4, "beta": 10.0}}',0,0.0,NULL);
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
INSERT INTO "states" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',0,0,'p q : Prop
⊢ p ∧ q → q ∧ p');
INSERT INTO "states" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',1,0,'p q : Prop
same : p → p
⊢ p ∧ q → q ∧ p');
INSERT INTO "states" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',2,0,'p q : Prop
⊢ p → p');
INSERT INTO "states" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',3,0,'p q : Prop
h : p
⊢ p');
INSERT INTO "states" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',4,0,'p q : Prop
same : p → p
h : p ∧ q
⊢ q ∧ p');
INSERT INTO "states" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',5,0,'p q : Prop
same : p → p
⊢ p → q → q ∧ p');
INSERT INTO "states" VALUES('1f83f78fd3a842b3a1463d886300c728',0,0,'⊢ 2 + 2 = 5');
INSERT INTO "states" VALUES('1f83f78fd3a842b3a1463d886300c728',1,0,'⊢ False');
INSERT INTO "states" VALUES('1f83f78fd3a842b3a1463d886300c728',2,1,'⊢ Nat');
CREATE TABLE steps (
	job_id VARCHAR(32) NOT NULL, 
	state INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	tactic TEXT NOT NULL, 
	score DOUBLE, 
	policy TEXT NOT NULL, 
	outcome VARCHAR(16) NOT NULL, 
	children JSON NOT NULL, 
	in_proof BOOLEAN NOT NULL, 
	PRIMARY KEY (job_id, state, number), 
	FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',0,0,'have same : p → p := ?_',NULL,'user','open','[1, 2]',1);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',1,0,'decide',-5.35087473038497463129e-02,'builtin','error','[]',0);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',1,1,'contradiction',-9.66343866853168476094e-02,'builtin','error','[]',0);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',1,2,'intro h',-1.23621137882366963212e-01,'builtin','open','[4]',0);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',1,3,'simp',-2.59655435993023486762e-01,'builtin','open','[5]',0);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',1,4,'simp_all',-3.4645228648266634952e-01,'builtin','closed','[]',1);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',2,0,'decide',-5.35087473038497463129e-02,'builtin','error','[]',0);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',2,1,'intro h',-1.29827717996511743381e-01,'builtin','open','[3]',0);
INSERT INTO "steps" VALUES('be8346f067bc42a8ac5bcf5a82d6edfc',2,2,'simp',-2.93327628252536720676e-01,'builtin','closed','[]',1);
INSERT INTO "steps" VALUES('1f83f78fd3a842b3a1463d886300c728',0,0,'rfl',-0.0214034989215399,'builtin','error','[]',0);
INSERT INTO "steps" VALUES('1f83f78fd3a842b3a1463d886300c728',0,1,'decide',-4.97438712347078246245e-02,'builtin','error','[]',0);
INSERT INTO "steps" VALUES('1f83f78fd3a842b3a1463d886300c728',0,2,'omega',-7.822070086734313199e-02,'builtin','error','[]',0);
INSERT INTO "steps" VALUES('1f83f78fd3a842b3a1463d886300c728',0,3,'simp',-2.96959102699428323379e-01,'builtin','open','[1]',0);
INSERT INTO "steps" VALUES('1f83f78fd3a842b3a1463d886300c728',0,4,'grind',-9.62667958598366180211e-01,'builtin','error','[]',0);
INSERT INTO "steps" VALUES('1f83f78fd3a842b3a1463d886300c728',0,5,'trivial',-1.05252187697669929988e+00,'builtin','error','[]',0);
CREATE INDEX jobs_by_status ON jobs (status, number);
CREATE INDEX jobs_by_owner ON jobs (owner, number);
CREATE INDEX jobs_by_owner_and_status ON jobs (owner, status, number);
CREATE INDEX jobs_by_owner_and_age ON jobs (owner, created_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',5);
COMMIT;
