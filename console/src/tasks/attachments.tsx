import { size } from "../lib/format.ts";
import { IconButton } from "../ui/buttons.tsx";

interface AttachmentsProps {
  files: File[];
  /** The position of the file that is being uploaded. */
  uploading?: number;
  /** Absent while the files are being sent, when it is too late to remove one. */
  onRemove?: (position: number) => void;
}

/** The files of a request that has not been sent yet. */
export function Attachments({ files, uploading, onRemove }: AttachmentsProps) {
  if (files.length === 0) return null;
  return (
    <ul class="chips">
      {files.map((file, position) => (
        <li class="chip">
          {position === uploading && <i class="spinner" role="status" aria-label={`Uploading ${file.name}`} />}
          <span class="clip">{file.name}</span>
          <small>{size(file.size)}</small>
          {onRemove && <IconButton icon="close" label={`Remove ${file.name}`} onClick={() => onRemove(position)} />}
        </li>
      ))}
    </ul>
  );
}
