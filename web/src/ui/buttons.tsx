import { Check, Copy, type LucideIcon } from 'lucide-react';
import { type ComponentProps, type ReactNode, useState } from 'react';

type IconButtonProps = ComponentProps<'button'> & { label: string; icon: LucideIcon };

export function IconButton({
  label,
  icon: Icon,
  className = 'quiet',
  ...rest
}: IconButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={`button icon ${className}`}
      aria-label={label}
      title={label}
      {...rest}
    >
      <Icon />
    </button>
  );
}

/**
 * Hidden unless the page is on https or localhost, since browsers offer the clipboard only there.
 */
export function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  const [hasCopied, setHasCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setHasCopied(true);
    setTimeout(() => setHasCopied(false), 1_500);
  }
  return (
    isSecureContext && (
      <IconButton
        label={hasCopied ? 'Copied' : label}
        icon={hasCopied ? Check : Copy}
        onClick={copy}
      />
    )
  );
}
