interface ToolsProps {
  names: string[];
  disabled: string[];
  onChange: (disabled: string[]) => void;
}

export function Tools({ names, disabled, onChange }: ToolsProps) {
  const toggle = (name: string) =>
    onChange(disabled.includes(name) ? disabled.filter((each) => each !== name) : [...disabled, name]);
  return (
    <section class="card padded stack tight">
      <h2>Tools</h2>
      <small>Clear a tool to keep the agent from using it.</small>
      <div class="checks">
        {names.map((name) => (
          <label key={name} class="check">
            <input type="checkbox" checked={!disabled.includes(name)} onChange={() => toggle(name)} />
            <span class="mono">{name}</span>
          </label>
        ))}
      </div>
    </section>
  );
}
