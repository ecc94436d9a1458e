% Rules for labels, learnt by dvae.
%
% An item is castors if base is castors.
% Anything else is legs.
%
% Describe one item by facts value(Attribute,Value), leaving out what is unknown.

label("castors") :- value("base","castors").
label("legs") :- not label("castors").

% dvae: {"format_version": 3, "task": "labels", "rules": [[[["c03", "=", "1"]], "castors"]], "columns": [{"name": "base", "ordered": false, "decimals": 0, "order": [], "step": "1", "derived": false, "wording": {"kind": "classes", "phrases": {}, "low": "", "high": "", "origin": "user", "fit": null, "id": "c03", "values": ["legs", "castors"], "levels": 0}}], "fingerprint": null, "background": "", "probabilities": [1.0], "firm_from": 0.85, "verdict": "clear", "default": "legs", "subject": "", "records": [[10.0, 2.0], [12.0, 0.0]]}
