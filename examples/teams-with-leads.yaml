# Teams with leads. Members talk inside their own team, and whatever crosses a team's edge goes through its lead.
# Copy this to ~/.signalbox/signalbox.yaml, then try `signalbox policy check be-dev fe-dev`.
teams:
  backend: ["be-*"]
  frontend: ["fe-*"]
  leads: [be-lead, fe-lead, main-lead]
  qa-all: [be-qa, fe-qa]

policy:
  default: deny
  rules:
    # People reach anyone, and anyone may answer a person.
    - { from: "person:*", to: "*", effect: allow }
    - { from: "*", to: "person:*", effect: allow }

    - { from: team:backend, to: team:backend, effect: allow }
    - { from: team:frontend, to: team:frontend, effect: allow }
    - { from: team:leads, to: team:leads, effect: allow }

    # A reviewer stays independent of the authors. Where there is no hint, Signalbox works the route out.
    - { from: [reviewer, team:leads], to: [reviewer, team:leads], effect: allow }
    - { from: reviewer, to: "*", effect: deny, hint: Send your findings to the lead of that team. }

  protected: ["db/migrations/**"]
