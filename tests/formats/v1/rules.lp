% Rules for preferences, learnt by dvae.
%
% Prefer items where base is castors.
%
% Describe one item by facts value(Attribute,Value), leaving out what is unknown.

:~ value("base","castors"). [-1@1,1]

% dvae: {"format_version": 1, "task": "preferences", "rules": [[[["base", "=", "castors"]], -1, 1]], "columns": [{"name": "base", "ordered": false, "decimals": 0, "order": []}], "fingerprint": "a01f26cd0d648f5f", "tie_breaker": {"model": "bradley_terry", "features": [["base", false, "castors", 0.0, 1.0], ["base", false, "legs", 0.0, 1.0], ["c03", true, "0", 0.0, 1.0], ["c03", true, "1", 0.0, 1.0]], "weights": [2.354403, -2.354403, 0.07601, -0.07601]}}
