% Rules for preferences, learnt by dvae.
%
% Prefer items where base is castors (a guess).
% No clear pattern was found, so all of this is a guess.
%
% Describe one item by facts value(Attribute,Value), leaving out what is unknown.

% A guess, of probability 0.50:
:~ value("base","castors"). [-1@1,1]

% dvae: {"format_version": 3, "task": "preferences", "rules": [[[["c03", "=", "1"]], -1, 1]], "columns": [{"name": "base", "ordered": false, "decimals": 0, "order": [], "step": "1", "derived": false, "wording": {"kind": "classes", "phrases": {}, "low": "", "high": "", "origin": "user", "fit": null, "id": "c03", "values": ["legs", "castors"], "levels": 0}}], "fingerprint": "8542d709a6b2199c", "background": "", "probabilities": [0.5], "firm_from": 0.85, "verdict": "none", "form": "priorities", "rating": null, "person": null, "tie_breaker": {"model": "bradley_terry", "features": [["base", false, "castors", 0.0, 1.0], ["base", false, "legs", 0.0, 1.0], ["c02", false, "0", 0.0, 1.0], ["c02", false, "1", 0.0, 1.0]], "weights": [1.245089, -1.245089, 0.06218, -0.06218]}}
